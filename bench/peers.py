"""The programs that troupe is measured beside, and the environments that they are installed in."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
CONTENDERS = HERE / "contenders"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "troupe/peers"
SCRIPTS = Path(os.environ.get("TROUPE_PEERS") or HERE / "peer_scripts")

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Environment:
    name: str
    packages: tuple[str, ...]
    is_from_conda_forge: bool = False

    @property
    def folder(self) -> Path:
        return CACHE / self.name

    def is_installed(self) -> bool:
        return (self.folder / "complete").exists()

    def install(self) -> None:
        commands: list[Command] = [
            [sys.executable, "-m", "venv", "--clear", self.folder],
            [self.folder / "bin/python", "-m", "pip", "install", "--quiet", *self.packages],
        ]
        if self.is_from_conda_forge:
            if not shutil.which("micromamba"):
                sys.exit(f"bench: installing {self.name} takes micromamba")
            create: Command = ["micromamba", "create", "--yes", "--quiet", "--prefix", self.folder]
            commands = [[*create, "--override-channels", "--channel", "conda-forge", *self.packages]]
        for command in commands:
            if subprocess.run(command).returncode != 0:
                sys.exit(f"bench: {self.name} could not be installed")
        (self.folder / "complete").touch()


@dataclass(frozen=True)
class Peer:
    name: str
    environment: Environment
    script: Command
    is_one_process: bool = False

    def why_absent(self) -> str | None:
        if not (SCRIPTS / "run").is_file():
            return f"the peers' scripts are not in {SCRIPTS}; TROUPE_PEERS names their folder"
        if not self.environment.is_installed():
            return f"it is not installed in {self.environment.folder}; add --install-peers"
        return None

    def command(self, workload: str) -> Command:
        return [SCRIPTS / "run", self.environment.folder, *self.script, "--only", workload]


def their(script: str, *arguments: str) -> Command:
    return [CONTENDERS / "peer_script.py", SCRIPTS / script, *arguments]


RAY = Peer("Ray", Environment("ray", ("ray[data,serve]", "psutil", "polars")), their("ray_bench.py"))
DASK = Peer("Dask", Environment("dask", ("dask[distributed]", "numpy", "psutil")), their("dask_bench.py"))
MONARCH = Peer(
    "Monarch", Environment("monarch", ("torchmonarch", "numpy", "psutil")), their("monarch_bench.py")
)
RAY_ON_OURS = Peer("Ray", RAY.environment, [CONTENDERS / "on_ray.py"])
UVICORN = Peer("uvicorn", RAY.environment, [CONTENDERS / "on_uvicorn.py"])
TABLES = Environment("tables", ("polars", "daft", "pyarrow", "numpy", "psutil"))
TABLE_ENGINES = tuple(
    Peer(name, environment, their("table_bench.py", "--peer", name.lower()))
    for name, environment in (("Polars", TABLES), ("Daft", TABLES), ("Ray", RAY.environment))
)
PYARROW = Peer("pyarrow", RAY.environment, [CONTENDERS / "pyarrow_csv.py"])


DGL = Environment(
    "dgl",
    (
        "python=3.11",
        "dgl=2.3.0=py311h1772aec_0",
        "torchdata<0.10",
        "numpy<2",
        "psutil",
        "pandas",
        "pydantic",
        "pyyaml",
    ),
    is_from_conda_forge=True,
)
# The second row is for `./dev parity`, which runs troupe there beside PyG's own loaders.
PYG_PACKAGES: tuple[str, ...] = ("python=3.11", "pyg-lib", "pytorch-cpu", "psutil", "numpy")
PYG_PACKAGES += ("pytorch_geometric", "cloudpickle", "pandas", "pyarrow", "pytest", "scikit-learn")
PYG = Environment("pyg", PYG_PACKAGES, is_from_conda_forge=True)
SAMPLERS = [
    Peer(name, environment, their("sampler_bench.py", "--peer", name.lower()), is_one_process=True)
    for name, environment in (("DGL", DGL), ("GraphBolt", DGL), ("pyg-lib", PYG))
]
GLOO = Peer(
    "gloo",
    Environment("torch", ("pytorch-cpu", "numpy"), is_from_conda_forge=True),
    [CONTENDERS / "on_gloo.py"],
)
DEEPGNN = Peer("DeepGNN", Environment("deepgnn", ("deepgnn-ge",)), [CONTENDERS / "deepgnn_convert.py"])
DEEPGNN_SAMPLER = Peer("DeepGNN", DEEPGNN.environment, [CONTENDERS / "deepgnn_sample.py"])
RAY_WITH_DEEPGNN = Peer(
    "Ray Data with DeepGNN",
    Environment("ray-deepgnn", ("ray[data]", "deepgnn-ge")),
    [CONTENDERS / "ray_epoch.py"],
)
