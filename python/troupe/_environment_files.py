"""The local files of a `runtime_env`. The cluster's cache has them by hash, and a node fetches them once."""

import fnmatch
import hashlib
import io
import os
import stat
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from troupe import _core
from troupe.exceptions import InputError, RuntimeEnvSetupError

PREFIX = "troupe://"
"""Then come a hash, a slash and the file's name."""
BYTES_MAX = 500 << 20
LEFT_OUT = {".git", "__pycache__", ".ipynb_checkpoints"}

unpublished: dict[str, bytes] = {}


def remember(content: bytes, name: str) -> str:
    digest = hashlib.sha256(content).hexdigest()[:32]
    unpublished[digest] = content
    return f"{PREFIX}{digest}/{name}"


def publish() -> None:
    for digest in list(unpublished):
        _core.keep_file(digest, unpublished[digest])
        del unpublished[digest]


def content_of(address: str) -> bytes:
    digest, _, name = address.removeprefix(PREFIX).partition("/")
    if (content := unpublished.get(digest) or _core.kept_file(digest)) is None:
        raise RuntimeEnvSetupError(
            f"the cluster's cache no longer has {name} of the runtime_env: run the program again"
        )
    return content


def is_excluded(inside: Path, excludes: Sequence[str]) -> bool:
    """As in `.gitignore`, a pattern with a slash goes from the top, and any other fits a name anywhere."""
    patterns = (each.rstrip("/") for each in excludes)
    return any(
        fnmatch.fnmatch(str(inside) if "/" in each else inside.name, each.removeprefix("**/").lstrip("/"))
        or (each.startswith("**/") and inside.match(each[3:]))
        for each in patterns
    )


def is_private(path: Path) -> bool:
    """A virtual environment, a cluster's home or credentials."""
    if path.is_dir():
        return (path / "pyvenv.cfg").exists() or (path / "credentials.pem").exists()
    return path.suffix == ".pem" and b"PRIVATE KEY" in path.read_bytes()


def files_in(folder: Path, excludes: Sequence[str]) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder, followlinks=True):
        above = [each for each in Path(parent).parents if each.is_relative_to(folder)]
        if any(each.samefile(parent) for each in above):  # A link leads in a circle.
            folders.clear()
            continue

        def is_wanted(name: str, parent: str = parent) -> bool:
            path = Path(parent, name)
            return (
                name not in LEFT_OUT
                and not is_excluded(path.relative_to(folder), excludes)
                and not is_private(path)
            )

        folders[:] = sorted(filter(is_wanted, folders))
        yield from (
            Path(parent, name) for name in sorted(files) if Path(parent, name).is_file() and is_wanted(name)
        )


def sources_in(folder: Path) -> Iterator[Path]:
    """The modules that a program in the folder can import."""
    for each in sorted(folder.iterdir()):
        if each.suffix == ".py" and each.is_file():
            yield each
        elif os.path.isfile(each / "__init__.py"):  # noqa: PTH113
            yield from (file for file in files_in(each, ()) if file.suffix == ".py")


def packed(files: Iterator[Path], top: Path, name: str) -> str:
    """Equal files give equal bytes, whenever they were written."""
    stream, size = io.BytesIO(), 0
    with zipfile.ZipFile(stream, "w") as archive:
        for file in files:
            if (size := size + file.stat().st_size) > BYTES_MAX:
                raise InputError(
                    f"{name} has over {BYTES_MAX >> 20} MiB of files: leave some out with `excludes`"
                )
            entry = zipfile.ZipInfo(str(file.relative_to(top)))
            entry.external_attr = (0o755 if file.stat().st_mode & stat.S_IXUSR else 0o644) << 16
            archive.writestr(entry, file.read_bytes(), zipfile.ZIP_DEFLATED, 1)
    return remember(stream.getvalue(), f"{name}.zip")


def shipped(given: str, excludes: Sequence[str] = (), *, keeps_name: bool = False) -> str:
    """The address of a folder or a file. With `keeps_name`, a folder is unpacked under its own name."""
    if given.startswith(PREFIX):
        return given
    path = Path(given).expanduser().resolve()
    if not path.exists():
        problem = "troupe fetches no URLs" if "://" in given else "there is no such file or folder"
        raise InputError(f"the runtime_env names {given}, but {problem}")
    if path.is_dir():
        return packed(files_in(path, excludes), path.parent if keeps_name else path, path.name)
    if path.stat().st_size > BYTES_MAX:
        raise InputError(f"{given} has over {BYTES_MAX >> 20} MiB")
    return (
        packed(iter([path]), path.parent, path.name)
        if path.suffix == ".py"
        else remember(path.read_bytes(), path.name)
    )


def unpack(address: str, folder: Path) -> None:
    with zipfile.ZipFile(io.BytesIO(content_of(address))) as archive:
        for entry in archive.infolist():
            if (
                path := Path(archive.extract(entry, folder))
            ).is_file() and entry.external_attr >> 16 & stat.S_IXUSR:
                path.chmod(0o755)
