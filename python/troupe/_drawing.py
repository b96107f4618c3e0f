"""What jobs, nodes, plans and pipelines share: the core draws them, and reports on them."""

import os
from types import SimpleNamespace
from typing import Any, Protocol

from troupe import _core, _options

OPTIONS: _options.Table = {
    "stage": ("stage", _options.text),
    "diff": ("diff", _options.flag),
    "root": ("root", _options.text),
    "around": ("around", _options.text),
    "depth": ("depth", _options.whole),
    "expand": ("expand", _options.flag),
    "critical": ("critical", _options.flag),
    "color": ("color", _options.text),
}


# In the order of the core's `pass_status`.
STATUSES = ["ran", "changed_nothing", "disabled"]


class Subject(Protocol):
    def draw(self, format: str, options: dict[str, Any], /) -> bytes: ...
    def save(self, file: str, options: dict[str, Any], /) -> None: ...


class Drawable:
    def _subject(self) -> Subject:
        raise NotImplementedError

    def to_dot(self, **options: Any) -> str:
        """The graph in Graphviz's language. This starts nothing."""
        return self._subject().draw("dot", _options.translated("a drawing", options, OPTIONS)).decode()

    def plot(self, to_file: str | os.PathLike[str], **options: Any) -> None:
        """Writes it in the format that the extension names: `.dot`, `.svg`, `.png`, `.json` or `.html`."""
        self._subject().save(os.fspath(to_file), _options.translated("a drawing", options, OPTIONS))

    def _repr_svg_(self) -> str:
        picture = self._subject().draw("svg", {}).decode()
        return picture[picture.index("<svg") :]


class JobGraph(Drawable):
    """The calls that the job had made when this was taken. A notebook shows it as a picture."""

    def __init__(self) -> None:
        self._calls = _core.JobGraph()

    def _subject(self) -> Subject:
        return self._calls

    def profile(self) -> "Report":
        """Where the time went. Print it."""
        return Report({}, self._calls.profile())


def job_graph() -> JobGraph:
    """The graph of every call that this job has made so far."""
    return JobGraph()


class Report(SimpleNamespace):
    """The fields of one of the core's reports, which prints as it does in C++."""

    def __init__(self, fields: dict[str, Any], text: str) -> None:
        super().__init__(**fields)
        for each in fields.get("passes", ()):
            each["status"] = STATUSES[each["status"]]
        self._text = text

    def __repr__(self) -> str:
        return self._text
