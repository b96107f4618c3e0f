"""The Cora citation graph, with the numbering and split of Planetoid (Yang, Cohen and Salakhutdinov, 2016).

The corpus is by McCallum, Nigam, Rennie and Seymore (2000), and this subset by Sen and others (2008).
"""

import hashlib
import io
import lzma
import os
import pickle
import tarfile
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from troupe.exceptions import InputError
from troupe.graph._loading import Client, Place, convert_into
from troupe.graph.data._sources import cache_folder, download

URL = "https://raw.githubusercontent.com/kimiyoung/planetoid/af6abf46/data"
SHA256 = {
    "ind.cora.allx": "9419ba2f26f5c35243db64aba110e0f35a04851609e0dc5433450676ca6b8543",
    "ind.cora.ally": "2b998f5cc7fedc86e7f97ca2498f47a1ffc1462c29e2d578b23bf3f62b6e7d71",
    "ind.cora.tx": "b9afbaa4a400df991f6f02ef677e1e44da55ffc04801fd02f9e673987829226a",
    "ind.cora.ty": "41f5ac76596a1699cc33f53084a2419e92961c42bb75f36fc38e616d348532ad",
    "ind.cora.graph": "58f13302f39dde8852dad6fe6d15b89b077b6d7f837626bce671ef80344b383d",
    "ind.cora.test.index": "297ce89af2b51a6a194181c7dbe1796c6a1cf9cd9349a88383b1b1e227867875",
}
FILE_BYTES_MAX = 1 << 24

TRAIN, VALIDATION, TEST = range(140), range(140, 640), range(1708, 2708)


class Cora(Client):
    """Prepares Cora in `output_dir`, unless it is there already, and is a client of it.

    The source is the folder `TROUPE_CORA`, or else a download from `url`. Feature 0 is a paper's words and
    feature 1 its class. Node types 0, 1 and 2 are for training, validation and testing.
    """

    NUM_NODES = 2708
    FEATURE_DIM = 1433
    NUM_CLASSES = 7

    def __init__(self, output_dir: Place | None = None, split: str = "public", *, url: str = URL) -> None:
        if split != "public":
            raise InputError(f"troupe has only Cora's public split, not {split!r}")
        folder = Path(output_dir or cache_folder("cora"))
        if not (folder / "test.nodes").exists():
            prepare(folder, url)
        super().__init__(folder, delayed_start=True)

    def data_dir(self) -> str:
        return self.path

    def _adjust_schema(self, schema: Any) -> None:
        # DeepGNN stores the classes as reals.
        schema.nodes[None] = [
            replace(each, dtype="int64") if each.name == "y" else each for each in schema.nodes[None]
        ]


def prepare(folder: Path, url: str) -> None:
    text = edge_list(os.environ.get("TROUPE_CORA"), url)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        source = Path(scratch, "graph.csv")
        source.write_bytes(text)
        convert_into(source, folder, format="edgelist", progress=False)
        lists = [Path(scratch, "train.nodes"), Path(scratch, "test.nodes")]
        for file, ids in zip(lists, (TRAIN, TEST), strict=True):
            file.write_text("".join(f"{each}\n" for each in ids))
        # The last of these marks the folder as complete.
        for file in [source, *lists]:
            file.replace(folder / file.name)


def edge_list(local: str | None, url: str) -> bytes:
    """A local folder may hold DeepGNN's text or Planetoid's files, packed or not, at any depth."""
    if not local:
        advice = "TROUPE_CORA can name a folder with a copy"
        return from_planetoid(
            {name: download(f"{url}/{name}", FILE_BYTES_MAX, advice) for name in SHA256}, url
        )
    for file in Path(local).rglob("graph.csv*"):
        return lzma.decompress(file.read_bytes()) if file.suffix == ".xz" else file.read_bytes()
    for file in Path(local).rglob("ind.cora.graph"):
        return from_planetoid({name: file.with_name(name).read_bytes() for name in SHA256}, local)
    for file in Path(local).rglob("ind.cora.tar*"):
        with tarfile.open(file) as packed:
            members = {Path(each.name).name: packed.extractfile(each) for each in packed}
            return from_planetoid({name: each.read() for name, each in members.items() if each}, local)
    raise InputError(f"TROUPE_CORA is {local}, which holds neither graph.csv nor the ind.cora files")


class SparseRows:
    """Takes the place of SciPy's `csr_matrix`."""

    data: Any
    indices: Any
    indptr: Any

    def dense(self) -> Any:
        rows = np.zeros((len(self.indptr) - 1, Cora.FEATURE_DIM), np.float32)
        rows[np.repeat(np.arange(len(rows)), np.diff(self.indptr)), self.indices] = self.data
        return rows


class Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return SparseRows if module.startswith("scipy") else super().find_class(module, name)


def from_planetoid(files: dict[str, bytes], origin: str) -> bytes:
    # Unpickling runs code, so only the known bytes may get that far.
    for name, expected in SHA256.items():
        if hashlib.sha256(files.get(name, b"")).hexdigest() != expected:
            raise InputError(f"{name} from {origin} does not have the checksum of Planetoid's file")

    def part(suffix: str) -> Any:
        return Unpickler(io.BytesIO(files[f"ind.cora.{suffix}"]), encoding="latin1").load()

    words = np.vstack([part("allx").dense(), part("tx").dense()])
    labels = np.vstack([part("ally"), part("ty")]).argmax(axis=1)
    # The test rows are stored in the order of this list.
    test_ids = list(map(int, files["ind.cora.test.index"].split()))
    words[test_ids], labels[test_ids] = words[TEST.start :].copy(), labels[TEST.start :].copy()
    words /= words.sum(axis=1, keepdims=True)

    lines = []
    for node, cited in sorted(part("graph").items()):
        kind = next((index for index, ids in enumerate((TRAIN, VALIDATION, TEST)) if node in ids), 3)
        shares = ",".join(repr(each) if each else "0" for each in words[node].tolist())
        lines.append(f"{node},-1,{kind},1,float32,{Cora.FEATURE_DIM},{shares},float32,1,{labels[node]}\n")
        lines += [f"{node},0,{other},1\n" for other in sorted(set(cited))]
    return "".join(lines).encode()
