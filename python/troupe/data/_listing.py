"""The files that a reader's paths stand for, by the core's rules, for options that act on single files."""

import glob
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from troupe._tasks import remote
from troupe.data._cells import optional
from troupe.exceptions import InputError

COMPRESSIONS = ("gz", "xz", "zst", "zstd", "bz2", "lz4", "br")


def located(path: str | os.PathLike[str]) -> str:
    """Ray's `local://` marks a path of the program's node."""
    return os.fspath(path).removeprefix("local://")


def local_only(filesystem: Any) -> None:
    if type(filesystem).__name__ != "LocalFileSystem":
        raise ValueError("give a URL as the path instead, with the keys in the environment")


def extension_of(name: str) -> str:
    endings = name.partition("?")[0].rpartition("/")[2].lower().split(".")[1:]
    return next((each for each in reversed(endings[-2:]) if each not in COMPRESSIONS), "")


def is_shown(below: str) -> bool:
    return not below.startswith("_") and "/." not in f"/{below}"


def found_at(path: str) -> tuple[list[str], bool] | None:
    """The files, and whether they come from a folder. `None` if nothing is there."""
    if "://" in path:
        return found_at_url(path)
    whole = os.path.abspath(os.path.expanduser(path))  # noqa: PTH100, PTH111
    if Path(whole).is_dir():
        names = [f"{folder}/{name}" for folder, _, some in os.walk(whole, followlinks=True) for name in some]
        return sorted(each for each in names if is_shown(each[len(whole) :].lstrip("/"))), True
    if Path(whole).exists():
        return [whole], False
    matches = [found_at(each) for each in sorted(glob.glob(whole)) if each != whole]  # noqa: PTH207
    return ([file for each in matches if each for file in each[0]], False) if matches else None


def found_at_url(url: str) -> tuple[list[str], bool] | None:
    arrow = optional("pyarrow.fs", "listing a URL")
    system, inner = arrow.FileSystem.from_uri(url)
    kind = system.get_file_info(inner).type
    if kind != arrow.FileType.Directory:
        return ([url], False) if kind == arrow.FileType.File else None
    start, mark, query = url.partition("?")
    entries = system.get_file_info(arrow.FileSelector(inner, recursive=True))
    names = sorted(each.path[len(inner) :].lstrip("/") for each in entries if each.is_file)
    return [f"{start.rstrip('/')}/{name}{mark}{query}" for name in names if is_shown(name)], True


def require_on_nodes(paths: Sequence[str]) -> None:
    """For a program that is attached without a node, whose own files no worker may see."""
    own = next(
        (found[0][0] for each in paths if "://" not in each and (found := found_at(each)) and found[0]), None
    )
    if own and not remote(os.path.exists).options(num_cpus=0).remote(own).result():
        raise InputError(
            f"{own} is only on this machine, but the cluster's nodes read a dataset's files: "
            "share that path, give a URL, or read it here and use from_pandas or from_arrow"
        )


def files_at(
    paths: Sequence[str], extensions: Sequence[str] | None, usual: Sequence[str], skips_missing: bool = False
) -> list[str]:
    files = []
    for path in paths:
        if (found := found_at(path)) is None and not skips_missing:
            raise InputError(f"there is no file or folder {path.partition('?')[0]}")
        some, is_folder = found or ([], False)
        if extensions is None and is_folder:
            some = [each for each in some if extension_of(each) in usual] or some
        files += some
    wanted = {extension_of(f"file.{each}") for each in extensions or ()}
    return [each for each in files if not wanted or extension_of(each) in wanted]
