"""What is asked of a release. `./dev samples` records its answers, and the tests ask today's troupe again."""

import json
import re
import tarfile
from dataclasses import dataclass

from harness import BUILD, ROOT, TROUPE, eventually
from observing import Dashboard
from serving import Site

LISTS = "nodes jobs tasks actors objects deployments applications requests pipelines graphs shards".split()  # noqa: SIM905
PLANS = ["shuffled", "operators", "shard", "iterable"]
GRAPHS = {"timed": (["1", "2", "3"], ["--timestamp", "15"]), "named": (["ann", "bob", "007"], [])}


@dataclass
class Release:
    name: str

    def __post_init__(self):
        self.folder = ROOT / "tests/compatibility" / self.name
        self.stored = self.folder / "stored"
        # The first release's programs make the samples of all. Each later one adds its own for what is new.
        self.program = BUILD / "tests/written_for_0.1"
        self.script = self.folder / "../0.1/programs/program.py"
        self.own_program = BUILD / f"tests/written_for_{self.name}"
        self.own_script = self.folder / "programs/program.py"

    def recorded(self, name):
        return json.loads((self.stored / f"{name}.json").read_text())

    def unpack(self, name, folder):
        with tarfile.open(self.stored / f"{name}.tar.xz") as archive:
            archive.extractall(folder)


FOLDERS = (ROOT / "tests/compatibility").glob("[0-9]*")
RELEASES = [
    Release(name)
    for name in sorted((each.name for each in FOLDERS), key=lambda name: [*map(int, name.split("."))])
]
assert RELEASES


def within(found, recorded):
    """`found` without the fields that have been added since."""
    if isinstance(found, dict) and isinstance(recorded, dict):
        return {key: within(found[key], recorded[key]) for key in recorded if key in found}
    if isinstance(found, list) and isinstance(recorded, list) and len(found) == len(recorded):
        return [within(*pair) for pair in zip(found, recorded, strict=True)]
    return found


def history_of(machine):
    dashboard = Dashboard(machine)
    paths = [
        "jobs",
        "pipelines",
        *(
            f"jobs/last{each}"
            for each in ("", "/log", "/graphs", "/graphs/1", "/graphs/2", "/graphs/3", "/graphs/4", "/trace")
        ),
    ]
    return {path: dashboard.api(path) for path in paths} | {
        "cluster": machine.status()["cluster"],
        "token": dashboard.token,
        "credentials": json.loads(machine.troupe("credentials", "list", "--json").stdout),
        "built": json.loads(
            machine.troupe("dump", "last", "--graph", "1", "--stage", "built", "--json").stdout
        ),
    }


def contents_of(machine, graph):
    """Draws too, since a seed gives the same ones in every release."""
    ids, time = GRAPHS[graph]
    found = {"info": json.loads(machine.troupe("graph", "info", graph, "--check", "--json").stdout)}
    for what in ("node", "neighbors", "sample", "walk"):
        lines = machine.troupe(
            "graph", "query", graph, what, *ids, *time, "--seed", "1", "--count", "4"
        ).stdout
        found[what] = [json.loads(line) for line in lines.splitlines()]
    return found


def commands_of(machine):
    """Each command with each of its options, and the environment variables."""
    reference = machine.troupe("manual", "markdown").stdout
    found = set(re.findall(r"^\| `(TROUPE_\w+)`", reference, re.MULTILINE))
    for command in re.findall(r"^#+ troupe ([a-z ]*[a-z])", reference, re.MULTILINE):
        described = machine.troupe(*command.split(), "--help").stdout
        for place, (names, choices) in enumerate(
            re.findall(r"^  (\S+)(?: \w+:\{(\S+)\})?", described, re.MULTILINE)
        ):
            for name in re.findall(r"--?[a-z][\w-]*", names) or [f"argument {place}"]:
                found |= {f"{command} {name} {choice}".strip() for choice in ["", *choices.split(",")]}
    return found


def fields_in(document, path):
    if isinstance(document, dict):
        return {path}.union(*(fields_in(each, f"{path}.{key}") for key, each in document.items()))
    return (
        {path}.union(*(fields_in(each, path) for each in document)) if isinstance(document, list) else {path}
    )


def fields_of(machine, release):
    """Of every list and route, while the release's program has one of everything."""
    release.unpack("graphs", machine.folder)
    job = machine.spawn(TROUPE, "submit", release.program, "hold", machine.folder / "named")
    site = Site(eventually(lambda: re.search(r"http://\S+\n", job.stdout), "its URL")[0].strip())
    assert site.post("/sum", [4]).json == 9
    assert (site.get("/healthz").status, site.get("/openapi.json").status) == (200, 200)
    dashboard, found = Dashboard(machine), set()
    found |= fields_in(site.post("/sum", ["four"]).json, "refusal") | fields_in(machine.status(), "status")
    for name in LISTS:
        found |= fields_in(eventually(lambda name=name: dashboard.api(name)[name], name), name)
    (own,) = (each["id"] for each in dashboard.api("jobs")["jobs"] if "hold" in each["command"])
    eventually(
        lambda: all(dashboard.api(f"jobs/{own}")[each] for each in ("failures", "unfinished")), "its calls"
    )
    for path in ("jobs/{}", "jobs/{}/timeline", "explain/{}"):
        found |= fields_in(dashboard.api(path.format(own)), path.format("ID"))
    return found


def metrics_of(machine):
    return set(re.findall(r"^# TYPE (\w+)", machine.troupe("metrics").stdout, re.MULTILINE))
