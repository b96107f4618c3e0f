"""Readers of files. Workers open the files, so every node must see them under the same path."""

import functools
import io
import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from troupe import _core, _environments, _options
from troupe._options import Options, flag, same, text, whole
from troupe.data._cells import cells_of, optional
from troupe.data._columns import column_of_cells
from troupe.data._dataset import Dataset, united
from troupe.data._listing import files_at, local_only, located, require_on_nodes
from troupe.data._planned import Place, names_in
from troupe.data._sources import BLOCKS, RESERVATIONS, in_blocks, started
from troupe.data._types import type_name
from troupe.data.context import DataContext
from troupe.data.datasource import FileShuffleConfig, Partitioning, PathPartitionParser
from troupe.data.expressions import lit
from troupe.exceptions import InputError

Paths = Place | Sequence[Place]
Constants = Callable[[str], dict[str, Any]]
USUAL_BLOCK_BYTES = 16 << 20


def file_order(given: Any) -> FileShuffleConfig:
    if given != "files" and not isinstance(given, FileShuffleConfig):
        raise ValueError("it must be 'files' or a FileShuffleConfig")
    return FileShuffleConfig() if given == "files" else given


def only_compression(given: Any) -> None:
    if set(given) - {"compression", "buffer_size"}:
        raise ValueError("troupe takes only compression, which it tells from the file, and buffer_size")


def only_utf8(given: Any) -> None:
    if text(given).lower().replace("_", "-") not in ("utf-8", "utf8", "utf-8-sig", "utf-16", "ascii"):
        raise ValueError("read the files with read_binary_files, and decode them in a map")


def only_false(given: Any) -> None:
    if given:
        raise ValueError("troupe takes only False")


FOLDERS: _options.Table = {
    **BLOCKS,
    "file_extensions": ("extensions", names_in),
    "include_paths": ("include_paths", flag),
    "ignore_missing_paths": ("skips_missing", flag),
    "partition_filter": ("choose", same),
    "partitioning": ("partitioning", same),
    "shuffle": ("order", file_order),
    "filesystem": ("", local_only),
    "arrow_open_stream_args": ("", only_compression),
    **_options.ignored("meta_provider", "max_calls", "arrow_open_file_args"),
    **{
        name: entry
        for name in RESERVATIONS
        for entry in _options.noticed(f"a reader's {name}", "files are read by tasks of 1 CPU", {}).values()
    },
}
FILES: _options.Table = {**FOLDERS, "block_bytes": ("block_bytes", whole)}
COLUMNS: _options.Table = {
    "columns": ("columns", names_in),
    "types": ("types", lambda types: {column: type_name(kind) for column, kind in dict(types).items()}),
}


class Format(NamedTuple):
    name: str
    read: Callable[[Sequence[str], Options], _core.Dataset]
    table: _options.Table
    usual_extensions: Sequence[str] = ()


def read(form: Format, paths: Paths, given: dict[str, Any]) -> Dataset:
    # As in Ray, `None` means all files.
    if given.get("file_extensions", []) is None:
        given["file_extensions"] = []
    options = _options.translated(form.name, given, form.table)
    blocks, scheme = options.pop("blocks", -1), options.pop("partitioning", None)
    has_paths = options.pop("include_paths", False)
    most = DataContext.get_current().target_max_block_size
    if "block_bytes" in form.table and most and most < USUAL_BLOCK_BYTES:
        options.setdefault("block_bytes", most)

    places = [located(paths)] if isinstance(paths, str | os.PathLike) else [located(each) for each in paths]
    places = chosen_files(form, places, options)
    if _environments.is_far:
        require_on_nodes(places)
    listing = functools.partial(files_at, places, options.get("extensions"), form.usual_extensions)
    # The core's readers of tables make columns of all folders named `KEY=VALUE`.
    is_table = "types" in form.table
    if is_table and scheme is not None and (scheme.style, scheme.base_dir or None) == ("hive", None):
        kinds = {name: type_name(kind) for name, kind in (scheme.field_types or {}).items()}
        options["types"], scheme = kinds | options.get("types", {}), None
    elif is_table and "partitioning" in given and "columns" not in options:
        options["columns"] = own_columns(form, listing(), options)

    constants = functools.partial(constants_of, scheme, has_paths)
    if form is BINARY:
        rows = started(form.read(places, options), listings=(listing,))
        rows = rows._map_whole(functools.partial(by_path, constants)) if scheme else rows
        rows = rows if scheme else rows.select_columns(["bytes", "path"] if has_paths else "bytes")
    elif scheme or has_paths:
        rows = started(file_by_file(form, listing(), options, constants), listings=(listing,))
    else:
        rows = started(form.read(places, options), listings=(listing,))
    return in_blocks(rows, blocks)


def chosen_files(form: Format, places: list[str], options: Options) -> list[str]:
    """Takes the options that choose and order files out of `options`."""
    skips_missing, choose, order = (options.pop(name, None) for name in ("skips_missing", "choose", "order"))
    if not (skips_missing or choose or order):
        return places
    files = files_at(places, options.get("extensions"), form.usual_extensions, bool(skips_missing))
    files = list(choose(files)) if choose else files
    if not files:
        raise InputError(f"{form.name} is left with no file to read")
    return [files[i] for i in np.random.default_rng(order.seed).permutation(len(files))] if order else files


def types_of(plan: _core.Dataset) -> dict[str, str]:
    known = plan.no_rows()
    return {name: each.type for name, each in (plan.take(1) if known is None else known).columns().items()}


def own_columns(form: Format, files: list[str], options: Options) -> list[str]:
    """Those in the files themselves. Empty, which means all, if the names of folders add no others."""
    if not any(map(PathPartitionParser.of(), files)):
        return []
    if any("://" in each for each in files):
        raise InputError("below a URL, folders named KEY=VALUE always give columns: leave out partitioning")
    # Only in other folders does the core's reader show the files alone.
    with tempfile.TemporaryDirectory() as folder:
        links = [Path(folder, f"{number}-{Path(each).name}") for number, each in enumerate(files)]
        for link, file in zip(links, files, strict=True):
            link.symlink_to(file)
        return list(types_of(form.read(list(map(str, links)), options)))


def constants_of(scheme: Partitioning | None, has_path: bool, file: str) -> dict[str, Any]:
    path = file.partition("?")[0] if "://" in file else os.path.abspath(file)  # noqa: PTH100
    return (PathPartitionParser(scheme)(path) if scheme else {}) | ({"path": path} if has_path else {})


def by_path(constants: Constants, batch: _core.Batch) -> _core.Batch:
    rows = [constants(each) for each in cells_of(batch.columns()["path"])]
    names = dict.fromkeys(name for row in rows for name in row)
    added = {name: column_of_cells(name, [row.get(name) for row in rows]) for name in names}
    return _core.Batch({"bytes": batch.columns()["bytes"]} | added)


def file_by_file(form: Format, files: list[str], options: Options, constants: Constants) -> _core.Dataset:
    """Each file is read with the types that all have together."""
    if not files:
        raise InputError(f"{form.name} finds no file to read")
    common = types_of(form.read(files, options)) if "types" in form.table else {}
    plans = []
    for file in files:
        plan = form.read([file], options)
        own = types_of(plan) if common else {}
        if wider := {name: common[name] for name, kind in own.items() if common.get(name, kind) != kind}:
            plan = form.read([file], options | {"types": options.get("types", {}) | wider})
        for name, value in constants(file).items():
            plan = plan.with_column(name, lit(value)._core)
        plans.append(plan)
    return united(plans)


TEXT = Format(
    "read_text",
    _core.read_text,
    {
        **FILES,
        "drop_empty_lines": ("keep_blank_lines", lambda drops: not flag(drops)),
        "encoding": ("", only_utf8),
    },
)
CSV = Format(
    "read_csv",
    _core.read_csv,
    {
        **FILES,
        **COLUMNS,
        "separator": ("separator", ord),
        "decimal": ("decimal", ord),
        "header": ("header", flag),
        "skip_lines": ("skip_lines", whole),
        "date_format": ("date_format", text),
        "guard_formulas": ("guard_formulas", flag),
        "pad_short_rows": ("pad_short_rows", flag),
        "keep_empty_rows": ("keep_empty_rows", flag),
    },
)
# The layout of JSON is told from the text.
JSON = Format(
    "read_json",
    _core.read_jsonl,
    {**FILES, **COLUMNS, **_options.ignored("lines")},
    ("json", "jsonl", "ndjson"),
)
PARQUET = Format(
    "read_parquet",
    _core.read_parquet,
    {**FOLDERS, **COLUMNS, **_options.ignored("merge_schema", "use_threads", "batch_size")},
    ("parquet", "pq"),
)
ARROW = Format("read_arrow", _core.read_arrow, {**FOLDERS, **COLUMNS}, ("arrow", "arrows", "feather", "ipc"))
NUMPY = Format(
    "read_numpy",
    _core.read_npy,
    {**FILES, "column": ("column", text), "allow_pickle": ("", only_false)},
    ("npy",),
)
BINARY = Format("read_binary_files", _core.read_binary_files, {**FILES, "decompress": ("decompress", flag)})


def read_text(paths: Paths, **options: Any) -> Dataset:
    """The lines, in the column `text`."""
    return read(TEXT, paths, options)


# For each of pyarrow's classes of options, the fields that troupe has and its names for them.
CSV_FIELDS = {
    "parse_options": {"delimiter": "separator"},
    "read_options": {"skip_rows": "skip_lines", "use_threads": "", "block_size": ""},
    "convert_options": {"column_types": "types", "include_columns": "columns", "decimal_point": "decimal"},
}


def from_pyarrows(option: str, given: Any) -> dict[str, Any]:
    usual = type(given)()
    fields = [name for name in dir(usual) if name[0] != "_" and not callable(getattr(usual, name))]
    changed = {name: getattr(given, name) for name in fields if getattr(given, name) != getattr(usual, name)}
    names = CSV_FIELDS[option]
    _options.refuse(f"read_csv's {option}", _options.without(changed, *names), names)
    return {names[name]: each for name, each in changed.items() if names.get(name)}


def read_csv(paths: Paths, **options: Any) -> Dataset:
    """The layout and the types are worked out, as far as no option gives them."""
    if options.get("header", True) is None:  # pandas' way to say that there is no header.
        options["header"] = False
    for option in CSV_FIELDS:
        if (given := options.pop(option, None)) is not None:
            options |= from_pyarrows(option, given)
    return read(CSV, paths, options)


def read_json(paths: Paths, **options: Any) -> Dataset:
    """Objects, one on each line or in one array, whose keys are the columns."""
    return read(JSON, paths, options)


def read_parquet(paths: Paths, *, columns: Sequence[str] | None = None, **options: Any) -> Dataset:
    """A block for each row group. Reads the files' footers at once."""
    return read(PARQUET, paths, options | {"columns": columns})


def read_arrow(paths: Paths, **options: Any) -> Dataset:
    """Arrow's own files, which are also known as Feather, and its streams."""
    return read(ARROW, paths, options)


def read_numpy(paths: Paths, **options: Any) -> Dataset:
    return read(NUMPY, paths, options)


def read_binary_files(paths: Paths, *, include_paths: bool = False, **options: Any) -> Dataset:
    """A row for each file, with the column `bytes` and on request `path`."""
    return read(BINARY, paths, options | {"include_paths": include_paths})


IMAGE_EXTENSIONS = ("png", "jpg", "jpeg", "tif", "tiff", "bmp", "gif")
# Pillow has others that run outside programs, such as EPS.
IMAGE_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP")


def read_images(
    paths: Paths,
    *,
    size: tuple[int, int] | None = None,
    mode: str | None = None,
    include_paths: bool = False,
    **options: Any,
) -> Dataset:
    """An array for each file, in the column `image`. `size` is height and width, and `mode` is Pillow's."""
    optional("PIL.Image", "read_images")
    if size is not None and (len(size) != 2 or min(size) < 1):
        raise InputError(f"size must be a height and a width of 1 or more, not {size}")

    def decode_image(row: dict[str, Any]) -> dict[str, Any]:
        pillow = optional("PIL.Image", "read_images")
        try:
            image = pillow.open(io.BytesIO(row.pop("bytes")), formats=IMAGE_FORMATS)
            image.load()
        except OSError as cause:
            raise InputError(f"{row['path']} is no image that can be read: {cause}") from None
        if size is not None:
            image = image.resize((size[1], size[0]), pillow.Resampling.BILINEAR)
        others = row if include_paths else _options.without(row, "path")
        return {"image": np.asarray(image.convert(mode) if mode else image), **others}

    for_map = {name: options.pop(name) for name in (*RESERVATIONS, "concurrency") if name in options}
    # Images grow many times as they are decoded.
    usual = {"file_extensions": IMAGE_EXTENSIONS, "block_bytes": 2 << 20, "include_paths": True}
    return read(BINARY, paths, usual | options).map(decode_image, **for_map)
