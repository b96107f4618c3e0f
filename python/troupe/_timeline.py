"""The job's calls as a trace for Perfetto and Chrome."""

import json
import os
from pathlib import Path
from typing import Any

from troupe import _core


def timeline(filename: str | os.PathLike[str] | None = None) -> list[dict[str, Any]] | None:
    """Writes an event for each call that has started, or without a file returns them."""
    events = [
        {
            "cat": f"task::{call['name']}",
            "name": call["name"],
            "ph": "X",
            "pid": call["worker"].partition(".")[0],
            "tid": call["worker"],
            "ts": call["started_ns"] / 1000,
            "dur": call["duration_ns"] / 1000,
            "args": {"task_id": call["id"], "state": call["state"]},
        }
        for call in _core.list_calls()
        if call["started_ns"]
    ]
    if filename is None:
        return events
    Path(filename).write_text(json.dumps(events))
    return None
