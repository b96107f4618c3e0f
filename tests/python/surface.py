"""The package's public names, each with its parameters."""

import inspect
from functools import partial

import pytest

import troupe


def parameters_of(callee):
    """Those that can be given by position have their place. A plain default follows as `name=value`."""
    try:
        parameters = inspect.signature(callee).parameters.values()
    except (TypeError, ValueError):
        return []
    found = []
    for place, each in enumerate(parameters):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            found.append("*" if each.kind == each.VAR_POSITIONAL else "**")
            continue
        found.append(each.name if each.kind == each.KEYWORD_ONLY else f"{place}:{each.name}")
        if each.default is not each.empty:
            found.append(
                f"{each.name}={each.default if isinstance(each.default, int | float | str | None) else '...'}"
            )
    return found


def required_in(parameters):
    optional = {each.partition("=")[0] for each in parameters if "=" in each}
    return {each.rpartition(":")[2] for each in parameters if "=" not in each} - optional - {"*", "**"}


def keywords():
    """Of the calls that take options as `**`, which list them all when they refuse one."""
    actor, deployment, rows = (
        troupe.remote(type("Plain", (), {})),
        troupe.serve.deployment(len),
        troupe.data.range(1),
    )
    calls = {
        "task": troupe.remote(lambda: None).options,
        "actor": actor.options,
        "method": lambda **given: troupe.method(**given),
        "deployment": deployment.options,
        "autoscaling": lambda **given: deployment.options(autoscaling_config=given),
        "serve.run": lambda **given: troupe.serve.run(deployment.bind(), **given),
        "drawing": rows.to_dot,
        "map_batches": lambda **given: rows.map_batches(len, **given),
        "with_options": rows.with_options,
        "iter_batches": lambda **given: iter(rows.iter_batches(**given)),
    }
    with_path = [
        troupe.graph.load,
        rows.write_csv,
        lambda path, **given: troupe.graph.convert(path, path, **given),
    ]
    with_path += [
        getattr(troupe.data, f"read_{each}") for each in ("csv", "json", "text", "numpy", "binary_files")
    ]
    calls |= {each.__name__.replace("<lambda>", "convert"): partial(each, "nowhere") for each in with_path}
    found = {}
    for name, call in calls.items():
        with pytest.raises(troupe.exceptions.InputError, match="It has: ") as refusal:
            call(misspelt=1)
        found[name] = set(str(refusal.value).partition("It has: ")[2].split(", "))
    return found


def is_own(item):
    return str(getattr(item, "__module__", "")).startswith("troupe")


def is_starlettes(kind):
    return kind.__module__.startswith("starlette")


def public_names(owner=troupe, path="troupe"):
    if inspect.ismodule(owner):
        own = [
            name for name, each in vars(owner).items() if getattr(each, "__module__", "") == owner.__name__
        ]
        names = getattr(owner, "__all__", own)
    elif inspect.isclass(owner):
        names = [name for base in owner.__mro__ if is_own(base) or is_starlettes(base) for name in vars(base)]
    else:
        names = []
    found = {path: parameters_of(owner)}
    for name in names:
        if not name.startswith("_"):
            found |= public_names(getattr(owner, name), f"{path}.{name}")
    return found
