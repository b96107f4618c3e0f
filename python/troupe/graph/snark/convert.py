"""DeepGNN's converter."""

import glob
import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from troupe.exceptions import InputError
from troupe.graph._loading import Place, convert_into, refuse_storage
from troupe.graph.snark.converter.writers import BinaryWriter
from troupe.graph.snark.decoders import Decoder, EdgeListDecoder, JsonDecoder, TsvDecoder

NATIVE: dict[type, str] = {EdgeListDecoder: "edgelist", JsonDecoder: "json", TsvDecoder: "tsv"}


class MultiWorkersConverter:
    """Writes a graph into `output_dir`, beside what else is there.

    Worker 0 converts all of it, and the sizes of buffers and pools have no effect.
    """

    def __init__(
        self,
        graph_path: Place,
        output_dir: Place,
        decoder: Decoder | type[Decoder] | None = None,
        partition_count: int = 1,
        worker_index: int = 0,
        worker_count: int = 1,
        record_per_step: int = 512,
        buffer_size: int = 50,
        queue_size: int = 30,
        thread_count: int = 0,
        dispatcher: Any = None,
        skip_node_sampler: bool = False,
        skip_edge_sampler: bool = False,
        file_iterator: Iterable[Iterable[Any]] | None = None,
        debug: bool = False,
        watermark: int | None = None,
    ) -> None:
        refuse_storage("MultiWorkersConverter", {"dispatcher": dispatcher})
        self.graph_path, self.output_dir = os.fspath(graph_path), output_dir
        self.decoder = decoder() if isinstance(decoder, type) else decoder or JsonDecoder()
        self.partition_count, self.worker_index = partition_count, worker_index
        self.file_iterator, self.watermark = file_iterator, watermark

    def convert(self) -> None:
        if self.worker_index != 0:
            return
        options: dict[str, Any] = {"shards": self.partition_count}
        if type(self.decoder) in NATIVE and self.file_iterator is None:
            if isinstance(self.decoder, EdgeListDecoder):
                options["edgelist_options"] = self.decoder._as_json()
            convert_into(self.graph_path, self.output_dir, format=NATIVE[type(self.decoder)], **options)
            return
        Path(self.output_dir).mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.output_dir) as scratch:
            self._decode_into(scratch)
            convert_into(scratch, self.output_dir, format="binary", **options)

    def _decode_into(self, folder: str) -> None:
        writer = BinaryWriter(folder, 0, skip_edge_sampler=True, watermark=self.watermark)
        try:
            for place, line in self._lines():
                try:
                    writer.add(self.decoder.decode(line) or ())
                except Exception as cause:
                    cause.add_note(f"while decoding {place}")
                    raise
        finally:
            writer.close()
        Path(folder, "meta.json").write_text(json.dumps(writer.meta()))

    def _lines(self) -> Iterator[tuple[str, Any]]:
        if self.file_iterator is not None:
            lines = (line for batch in self.file_iterator for line in batch)
            yield from ((f"record {number}", line) for number, line in enumerate(lines, 1))
            return
        given = Path(self.graph_path)
        found = given.glob("[!.]*") if given.is_dir() else map(Path, glob.glob(str(given)))  # noqa: PTH207
        files = [given] if given.is_file() else sorted(filter(Path.is_file, found))
        if not files:
            raise InputError(f"there is no file at {self.graph_path}")
        for file in files:
            with file.open(encoding="utf-8-sig") as text:
                numbered = enumerate(text, 1)
                yield from (
                    (f"{file}:{number}", line.rstrip("\n")) for number, line in numbered if line.strip()
                )
