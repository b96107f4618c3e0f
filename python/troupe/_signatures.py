"""Checking a call's arguments where it is made."""

import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any

# CPython's CO_VARARGS and CO_VARKEYWORDS.
VARIADIC_FLAGS = 0x04, 0x08

Signature = list[Any]
"""Plain values, since a named actor's are stored as JSON."""


def signature_of(function: object, is_bound: bool) -> Signature | None:
    """None where only the call itself can tell."""
    if not isinstance(function, FunctionType):
        return None
    code = function.__code__
    flags = [code.co_flags & each for each in VARIADIC_FLAGS]
    count = code.co_argcount + code.co_kwonlyargcount + sum(map(bool, flags))
    return [
        code.co_qualname,
        is_bound,
        code.co_posonlyargcount,
        code.co_argcount,
        code.co_kwonlyargcount,
        sum(flags),
        len(function.__defaults__ or ()),
        " ".join(function.__kwdefaults__ or ()),
        " ".join(code.co_varnames[:count]),
    ]


def signature_of_method(kind: type, name: str) -> Signature | None:
    member = next((vars(base)[name] for base in kind.__mro__ if name in vars(base)), None)
    is_wrapped = isinstance(member, staticmethod | classmethod)
    return signature_of(member.__func__ if is_wrapped else member, not isinstance(member, staticmethod))  # type: ignore[union-attr]


def nothing() -> None:
    pass


@functools.lru_cache(1024)
def checker(*signature: Any) -> Callable[..., None]:
    """A function with those parameters that does nothing, so that Python's own `TypeError` tells."""
    name, is_bound, by_position, positional, by_keyword, flags, defaults, optional, names = signature
    code = nothing.__code__.replace(
        co_qualname=name,
        co_posonlyargcount=by_position,
        co_argcount=positional,
        co_kwonlyargcount=by_keyword,
        co_flags=nothing.__code__.co_flags | flags,
        co_varnames=tuple(names.split()),
        co_nlocals=len(names.split()),
    )
    made = FunctionType(code, {}, argdefs=(None,) * defaults)
    made.__kwdefaults__ = dict.fromkeys(optional.split())
    return functools.partial(made, None) if is_bound else made
