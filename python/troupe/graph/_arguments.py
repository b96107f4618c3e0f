"""Brings the arguments of queries into the shapes that the core takes."""

import enum
import random
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from troupe import _core
from troupe.exceptions import InputError

Integers = NDArray[np.int64]


class SamplingStrategy(enum.IntEnum):
    """The first three apply to nodes and edges. All apply to neighbours."""

    Weighted = 1
    Random = 2
    RandomWithoutReplacement = 3
    TopK = 4
    PPRGo = 5
    LastN = 6


# Maps the C++ and command-line names, in the order of the core's `sampling`, to DeepGNN's.
STRATEGIES = {
    "weighted": "byweight",
    "uniform": "random",
    "without_replacement": "randomwithoutreplacement",
    "weighted_without_replacement": "byweightwithoutreplacement",
    "top_k": "topk",
    "last_n": "lastn",
    "ppr": "ppr-go",
}
NAMES = ["byweight", "random", "randomwithoutreplacement", "topk", "ppr-go", "lastn"]


def strategy_name(given: str | SamplingStrategy) -> str:
    name = given if isinstance(given, str) else NAMES[SamplingStrategy(given) - 1]
    if name not in STRATEGIES and name not in STRATEGIES.values():
        choices = ", ".join(f"{own} or {other}" for own, other in STRATEGIES.items())
        raise InputError(f"the strategy must be one of {choices}, not {name!r}")
    return STRATEGIES.get(name, name)


def sampling(strategy: str | SamplingStrategy, seed: int | None) -> dict[str, int]:
    return {"strategy": [*STRATEGIES.values()].index(strategy_name(strategy)), "seed": seed_or_draw(seed)}


def seed_or_draw(seed: int | None) -> int:
    """As in DeepGNN, `random.seed` makes a program's draws repeatable."""
    return random.getrandbits(64) if seed is None else int(seed)


def only_column(given: Any, what: str) -> Any:
    """The single column of a batch in any format. Anything else is returned unchanged."""
    names = (
        given
        if isinstance(given, Mapping)
        else getattr(given, "column_names", getattr(given, "columns", None))
    )
    if names is None:
        return given
    if len(names) != 1:
        raise InputError(
            f"a batch can stand for {what} only if it has one column, but this has {list(names)}"
        )
    column = given[next(iter(names))]
    return column.to_pylist() if hasattr(column, "to_pylist") else column


def integers(given: Any, what: str, advice_for_text: str = "") -> Integers:
    """From integers, whole reals or decimal strings."""
    array = np.asarray(only_column(given, what))
    if array.dtype == object and array.size and not np.isscalar(array.flat[0]) and array.flat[0] is not None:
        array = np.array(array.tolist())
    try:
        with np.errstate(invalid="ignore"):
            converted = array.astype(np.int64, order="C", copy=False)
    except (ValueError, TypeError, OverflowError) as cause:
        raise InputError(f"{what} must be whole numbers: {cause}{advice_for_text}") from None
    if array.dtype.kind in "fu" and not np.array_equal(converted, array):
        raise InputError(
            f"{what} must be whole numbers below 2^63, unlike {array[converted != array].flat[0]}"
        )
    return converted


def nodes_of(given: Any) -> Integers:
    return integers(given, "node ids", ". troupe.graph.ids_of gives those of text ids").reshape(-1)


def ids_of(names: Iterable[str]) -> Integers:
    """The numbers that stand for text ids."""
    return np.array([_core.graph_id_of(name) for name in names], np.int64)


def edges_of(given: Any) -> Integers:
    edges = integers(given, "edges")
    return edges.reshape(-1, 3) if edges.size == 0 or edges.shape == (3,) else edges


def types_of(given: Any) -> list[int] | None:
    """`None` stands for all."""
    return None if given is None else list(integers(given, "types").reshape(-1).tolist())


def times_of(given: Any) -> Integers | None:
    return None if given is None else integers(given, "timestamps").reshape(-1)


def features_of(given: Any) -> list[list[int]]:
    pairs = integers(given, "features")
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise InputError(
            f"features must be rows of an id and a width, such as [[0, 50]], not {pairs.tolist()}"
        )
    return list(pairs.tolist())


def dtype_of(given: Any) -> str:
    return str(np.dtype(given).name)
