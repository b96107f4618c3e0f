"""Where public graphs come from, and where they are kept."""

import os
from pathlib import Path

from troupe.exceptions import InputError


def cache_folder(name: str) -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "troupe", name)


def download(url: str, bytes_max: int, advice: str) -> bytes:
    from urllib.request import urlopen

    try:
        with urlopen(url, timeout=60) as reply:
            return bytes(reply.read(bytes_max))
    except OSError as cause:
        raise InputError(f"cannot download {url}: {cause}. {advice}") from None
