"""The package's public names, each with its parameters."""

import inspect

import troupe


def parameters_of(callee):
    """Those that can be given by position are listed with their place."""
    try:
        parameters = inspect.signature(callee).parameters.values()
    except (TypeError, ValueError):
        return []
    places = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
    kinds = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    return [
        f"{place}:{each.name}" if each.kind in places else kinds.get(each.kind, each.name)
        for place, each in enumerate(parameters)
    ]


def is_own(item):
    return str(getattr(item, "__module__", "")).startswith("troupe")


def public_names(owner=troupe, path="troupe"):
    if inspect.ismodule(owner):
        own = [
            name for name, each in vars(owner).items() if getattr(each, "__module__", "") == owner.__name__
        ]
        names = getattr(owner, "__all__", own)
    elif inspect.isclass(owner):
        names = [name for base in owner.__mro__ if is_own(base) for name in vars(base)]
    else:
        names = []
    found = {path: parameters_of(owner)}
    for name in names:
        if not name.startswith("_"):
            found |= public_names(getattr(owner, name), f"{path}.{name}")
    return found
