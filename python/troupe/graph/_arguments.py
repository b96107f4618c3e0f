"""Brings the arguments of queries into the shapes that the core takes."""

import datetime
import enum
import random
from collections.abc import Callable, Iterable, Mapping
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


def is_name(given: Any) -> bool:
    return isinstance(given, str) and not given.isdecimal()


def is_edge_type(given: Any) -> bool:
    return isinstance(given, tuple) and len(given) == 3 and all(isinstance(each, str) for each in given)


def type_name_of(given: Any) -> str | None:
    return "__".join(given) if is_edge_type(given) else given if is_name(given) else None


def types_of(given: Any) -> list[int] | list[str] | None:
    """`None` stands for all. An edge type's name may be its source's, its own and its target's in a tuple."""
    if given is None:
        return None
    several = given if isinstance(given, list | tuple | set) and not is_edge_type(given) else [given]
    names = [type_name_of(each) for each in several]
    if not any(names):
        return list(integers(list(given) if isinstance(given, set) else given, "types").reshape(-1).tolist())
    if not all(names):
        raise InputError(f"types must be all names or all numbers, not {given!r:.80}")
    return [str(each) for each in names]


def seconds_of(moment: datetime.date) -> int:
    if not isinstance(moment, datetime.datetime):
        moment = datetime.datetime.combine(moment, datetime.time())
    return int((moment if moment.tzinfo else moment.replace(tzinfo=datetime.UTC)).timestamp() // 1)


def times_of(given: Any, graph_info: Callable[[], dict[str, Any]]) -> Integers | None:
    """Dates count seconds since 1970, as in a converted table."""
    if given is None:
        return None
    times = np.asarray(only_column(given, "timestamps")).reshape(-1)
    has_dates = True
    if times.dtype.kind == "U" and not np.char.isdigit(np.char.lstrip(times, "-")).all():
        times = np.array([seconds_of(datetime.datetime.fromisoformat(each)) for each in times])
    elif times.dtype.kind == "M":
        if np.isnat(times).any():
            raise InputError("a timestamp is NaT")
        times = times.astype("datetime64[s]")
    elif times.dtype == object:
        has_dates = any(isinstance(each, datetime.date) for each in times)
        times = np.array([seconds_of(each) if isinstance(each, datetime.date) else each for each in times])
    else:
        has_dates = False
    if has_dates and graph_info()["times"] == "other":
        raise InputError(
            "this graph's times are numbers that are not seconds since 1970, such as a spreadsheet's days or "
            "milliseconds: ask with such numbers, or convert the graph from a column of dates"
        )
    return integers(times, "timestamps")


def feature_names_in(given: Any) -> list[str]:
    """Empty unless the features are given by name."""
    names = [given] if isinstance(given, str) else given
    return (
        list(names)
        if isinstance(names, list | tuple) and all(isinstance(each, str) for each in names)
        else []
    )


def features_of(given: Any) -> list[dict[str, Any]]:
    if given is None:
        return []
    if names := feature_names_in(given):
        return [{"name": name} for name in names]
    pairs = integers(given, "features")
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise InputError(
            f"features must be names, or rows of an id and a width such as [[0, 50]], not {pairs.tolist()}"
        )
    return [{"id": id, "width": width} for id, width in pairs.tolist()]


def fanouts_of(given: Any) -> list[Any]:
    if not isinstance(given, Mapping):
        return list(integers(given, "fanouts").reshape(-1).tolist())
    if not given:
        raise InputError("the fanouts name no edge type")
    return [{"types": types_of(types), "hops": fanouts_of(hops)} for types, hops in given.items()]


def dtype_of(given: Any) -> str:
    return str(np.dtype(given).name)
