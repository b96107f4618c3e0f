"""What to say about a name of Ray's or DeepGNN's that troupe lacks."""

from collections.abc import Callable
from typing import NoReturn

TRAINING = "train in actors that meet through troupe.util.Rendezvous"
ADVICE = {
    "ray._": "it is private to Ray, and troupe has only the public names",
    "ray.air": TRAINING,
    "ray.autoscaler": "use `troupe autoscale`",
    "ray.client": "call init with the cluster's address",
    "ray.cross_language": "call C++ through named actors and applications",
    "ray.dashboard": "use `troupe dashboard`",
    "ray.data.llm": "call the model from a class in map_batches",
    "ray.data.preprocessors": "fit with aggregate, and apply with map_batches",
    "ray.data.read_": "read the files with read_binary_files, and parse them in map_batches",
    "ray.experimental.channel": "compiled DAGs choose their own channels",
    "ray.job_submission": "use `troupe submit`, `troupe logs` and `troupe cancel`",
    "ray.rllib": "run environments in actors, or keep that part on Ray",
    "ray.serve.gr": "serve over HTTP, with serve.ingress for any ASGI application",
    "ray.serve.llm": "serve the model from a deployment of your own",
    "ray.train": TRAINING,
    "ray.tune": "run each trial as a task, or search with Optuna or scikit-learn through joblib",
    "ray.util.client": "call init with the cluster's address",
    "ray.util.dask": "use troupe.data, or tasks",
    "ray.util.iter": "use troupe.data",
    "ray.workflow": "use a DAG of cached tasks",
    "deepgnn.pytorch": "train a PyG model with troupe.graph.pyg",
    "deepgnn.tf": "sample with troupe.graph, and train with a loop of your own",
}


def explanation(name: str) -> str:
    as_rays = "ray" + name.removeprefix("troupe") if name.startswith("troupe.") else name
    advice = next((text for prefix, text in ADVICE.items() if as_rays.startswith(prefix)), None)
    return f"troupe has no {as_rays.removeprefix('ray.')!r}: {advice or 'docs/moving.md says what it has'}"


def refuser(module: str) -> Callable[[str], NoReturn]:
    """A `__getattr__` for a module."""

    def refuse(name: str) -> NoReturn:
        raise AttributeError(explanation(f"{module}.{name}"), name=name)

    return refuse
