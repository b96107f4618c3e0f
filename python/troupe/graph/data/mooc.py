"""Students' actions in an online course, from Kumar, Zhang and Leskovec (2019), as a temporal graph."""

import json
import os
import shutil
from itertools import groupby
from pathlib import Path

import numpy as np

from troupe.graph._client import Array
from troupe.graph._loading import Client, Place
from troupe.graph.data._sources import cache_folder, download
from troupe.graph.snark.converter.writers import BinaryWriter
from troupe.graph.snark.decoders import NO_TARGET, _versioned

URL = "https://snap.stanford.edu/jodie/mooc.csv"
FILE_BYTES_MAX = 1 << 27


class MOOC(Client):
    """Prepares the graph in `output_dir`, unless it is there already, and is a client of it.

    The source is the file `TROUPE_MOOC`, or else a download from `url`. A student has one edge to each item,
    from the first action on, and its feature 0 has a version for each action.
    """

    GRAPH_NAME = "mooc"
    edge_feature_dim = 4
    max_src = 7046
    min_dst_idx = max_src + 1
    max_dst_idx = 7143
    num_nodes = max_dst_idx + 1

    def __init__(self, output_dir: Place | None = None, *, url: str = URL) -> None:
        folder = Path(output_dir or cache_folder("mooc"))
        if not (folder / "meta.json").exists():
            table = folder / "raw/mooc/mooc.csv"
            table.parent.mkdir(parents=True, exist_ok=True)
            if local := os.environ.get("TROUPE_MOOC"):
                shutil.copyfile(local, table)
            else:
                table.write_bytes(download(url, FILE_BYTES_MAX, "TROUPE_MOOC can name a copy"))
            _write(np.loadtxt(table, delimiter=",", skiprows=1, ndmin=2), folder)
        super().__init__(folder, delayed_start=True)

    def data_dir(self) -> str:
        return self.path


def _write(actions: Array, folder: Path) -> None:
    """An action has a student, an item, a time, a label and the features."""
    writer = BinaryWriter(folder, 0, watermark=0)
    for student, rows in groupby(actions[np.lexsort(actions[:, 2::-1].T)], lambda row: int(row[0])):
        writer.add([(student, NO_TARGET, 0, 1, 0, -1, [])])
        for item, same in groupby(rows, lambda row: int(row[1])):
            versions = [(int(row[2]), row[4:].astype(np.float32)) for row in same]
            writer.add([(student, item + MOOC.max_src, 0, 1, versions[0][0], -1, [_versioned(versions)])])
    writer.close()
    (folder / "meta.json").write_text(json.dumps(writer.meta()))
