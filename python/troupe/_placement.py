"""Where a task or an actor runs: strategies, groups, labels and environments as the core's options."""

import itertools
from collections.abc import Callable
from typing import Any

from troupe import _context, _core, _environments
from troupe._cluster import LABEL, nodes
from troupe._options import Options, without
from troupe.exceptions import UnschedulableError

KEYS = "strategy", "group", "bundle_index", "captures", "selector", "fallbacks", "environment"

turns = itertools.count()


def group_in(options: Options) -> tuple[Any, int, bool]:
    """The placement group, the index of its bundle, and whether it takes in the calls made inside."""
    strategy = options.get("strategy")
    group, index, captures = (
        options.get("group", "default"),
        options.get("bundle_index", -1),
        options.get("captures"),
    )
    if hasattr(strategy, "placement_group"):
        group, index = strategy.placement_group, strategy.placement_group_bundle_index  # type: ignore[union-attr]
        captures = strategy.placement_group_capture_child_tasks  # type: ignore[union-attr]
    inherited = _context.current() if _context.may_capture else {}
    if isinstance(group, str):
        group = inherited["group"] if strategy is None and inherited.get("captures") else None
    return group, index, inherited.get("captures", False) if captures is None else captures


def is_chosen_anew(options: Options) -> bool:
    """Whether each call may get other options than the last."""
    return bool(group_in(options)[0] or "selector" in options or hasattr(options.get("strategy"), "hard"))


def condition_of(text: str) -> Callable[[str | None], bool]:
    """Of `value`, `in(a, b)`, and either after `!`."""
    if text.startswith("!"):
        return lambda value: not condition_of(text[1:])(value)
    listed = text[3:-1].split(",") if text.startswith("in(") and text.endswith(")") else [text]
    return {each.strip() for each in listed}.__contains__


def nodes_matching(selector: dict[str, Any]) -> list[str]:
    conditions = {key: each if callable(each) else condition_of(each) for key, each in selector.items()}
    return [
        node["NodeID"]
        for node in nodes()
        if all(holds(node["Labels"].get(key)) for key, holds in conditions.items())
    ]


def by_labels(selectors: list[dict[str, Any]], made: Options) -> Options:
    """Takes the first selector that some node meets."""
    for selector in selectors:
        may_wait = made.get("wait_for_nodes") and selector is selectors[-1]
        if not (found := nodes_matching(selector)) and not may_wait:
            continue
        is_plain = all(
            isinstance(each, str) and not each.startswith(("!", "in(")) for each in selector.values()
        )
        if is_plain and not any(key.startswith("ray.io/") for key in selector):
            # The scheduler then chooses among those nodes.
            wanted = {f"{LABEL}{key}={value}": 0.001 for key, value in selector.items()}
            return {"resources": made.get("resources", {}) | wanted}
        if found:
            return {"node": found[next(turns) % len(found)]}
    raise UnschedulableError(f"no node has labels that meet {selectors[0]}")


def by_address(made: Options) -> Options:
    """Ray gives each node a resource named after its address."""
    amounts = made.get("resources", {})
    for name in [name for name in amounts if name.startswith("node:")]:
        found = [node["NodeID"] for node in nodes() if name in node["Resources"]]
        if not found:
            return {}  # The call then fails for lack of that resource.
        here = _core.this_node()
        return {"resources": without(amounts, name), "node": here if here in found else found[0]}
    return {}


def placed(options: Options, default_cpus: float) -> tuple[Options, _context.Context]:
    """The options for the core, and what the worker is told."""
    made = without(options, *KEYS)
    if _context.test_clusters:
        made.setdefault("wait_for_nodes", True)
    needs = {
        "CPU": made.get("cpus", default_cpus),
        "GPU": made.get("gpus", 0),
        "memory": made.get("memory_bytes", 0),
    }
    needs = {name: float(amount) for name, amount in (needs | made.get("resources", {})).items() if amount}
    context: _context.Context = {} if needs == {"CPU": 1} and default_cpus else {"resources": needs}
    made = _environments.added_to(made, options.get("environment"))

    strategy = options.get("strategy", "DEFAULT")
    group, index, captures = group_in(options)
    if group:
        return made | {"bundle": group._bundle(index, needs)}, context | {
            "group": group,
            "captures": captures,
        }
    made |= by_address(made)
    if hasattr(strategy, "hard"):
        made |= by_labels([strategy.hard | strategy.soft, strategy.hard], made)
    elif "selector" in options:
        made |= by_labels([options["selector"], *options.get("fallbacks", ())], made)
    if hasattr(strategy, "node_id"):
        made["prefer_node" if strategy.soft else "node"] = strategy.node_id
    # Actors, which reserve no CPU unless asked, always take turns over the nodes.
    if strategy == "SPREAD" and default_cpus and "node" not in made:
        made["spread"] = True
    return made, context
