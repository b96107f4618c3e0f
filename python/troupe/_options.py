"""Ray's keywords as the core's options. One without a counterpart is ignored, noticed or refused."""

import functools
import os
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from troupe.exceptions import InputError

Options = dict[str, Any]
# For each keyword, the core's name for it and what its value becomes.
Table = Mapping[str, tuple[str, Callable[[Any], Any]]]

UNLIMITED = 2**31 - 1


class InputTypeError(InputError, TypeError):
    """Ray raises the one for some mistakes, and the other for the rest."""


def refuse(what: str, unknown: Mapping[str, Any], known: Collection[str] | None = None) -> None:
    """Raises for any unknown option, unless its value is `None`."""
    for name, given in unknown.items():
        if given is not None:
            choices = f". It has: {', '.join(sorted(known))}" if known else ""
            raise InputError(f"troupe does not support the option {name}={given!r:.60} of {what}{choices}")


def translated(what: str, given: Mapping[str, Any], table: Table, besides: Iterable[str] = ()) -> Options:
    """`besides` are the caller's named parameters, for the message."""
    refuse(what, {name: each for name, each in given.items() if name not in table}, {*table, *besides})
    made = {}
    for name, each in given.items():
        if each is not None:
            try:
                made[table[name][0]] = table[name][1](each)
            except (TypeError, ValueError) as cause:
                kind = InputTypeError if isinstance(cause, TypeError) else InputError
                raise kind(f"{name}={each!r:.60} is wrong for {what}: {cause}") from None
    made.pop("", None)
    return made


def layered(earlier: Options, what: str, given: Mapping[str, Any], table: Table) -> Options:
    """The earlier options with these on top. `None` takes one back."""
    dropped = [table[name][0] for name, each in given.items() if each is None and name in table]
    return without(earlier, *dropped) | translated(what, given, table)


@functools.cache
def notice(name: str, reason: str) -> None:
    print(f"troupe: {name} is ignored: {reason}", file=sys.stderr)


def ignored(*names: str) -> Table:
    """Options that make no difference to a program here."""
    return dict.fromkeys(names, ("", same))


def noticed(name: str, reason: str, *harmless: Any) -> Table:
    """An option that would have made a difference on Ray, unless its value is one of `harmless`."""
    return {name: ("", lambda given: given in harmless or notice(name, reason))}


def real(given: Any) -> float:
    if isinstance(given, str | bool):
        raise TypeError("it must be a number")
    return float(given)


def whole(given: Any) -> int:
    if real(given) != int(given):
        raise ValueError("it must be a whole number")
    return int(given)


def limit(given: Any) -> int:
    return UNLIMITED if given == -1 else min(at_least(0)(given), UNLIMITED)


def flag(given: Any) -> bool:
    if not isinstance(given, bool):
        raise TypeError("troupe takes only True or False")
    return given


def text(given: Any) -> str:
    if not isinstance(given, str):
        raise TypeError("it must be a string")
    return given


def version(given: Any) -> str:
    if not isinstance(given, str) or not given:
        raise TypeError("it must be a version, such as 'v1'")
    return given


def location(given: Any) -> str:
    return text(os.fspath(given))


def one_of(*names: str) -> Callable[[Any], int]:
    """For an enumeration of the core's, whose values have that order."""

    def index_of(given: Any) -> int:
        if given not in names:
            raise ValueError(f"it must be one of {', '.join(names)}")
        return names.index(given)

    return index_of


def same(given: Any) -> Any:
    return given


def returns(given: Any) -> int | str:
    if given not in ("streaming", "dynamic") and (isinstance(given, str) or whole(given) < 0):
        raise ValueError("it must be 0 or more, 'streaming' or 'dynamic'")
    return str(given) if isinstance(given, str) else whole(given)


def at_least(least: int) -> Callable[[Any], int]:
    def checked(given: Any) -> int:
        if whole(given) < least:
            raise ValueError(f"it must be {least} or more")
        return whole(given)

    return checked


def amount(given: Any) -> float:
    if not real(given) >= 0:
        raise ValueError("it must be 0 or more")
    return real(given)


def amounts(given: Any) -> dict[str, float]:
    if not isinstance(given, Mapping):
        raise TypeError("it must be a dict of names and amounts")
    if own := {"CPU", "GPU"} & given.keys():
        raise ValueError(f"give {min(own)} as num_{min(own).lower()}s")
    return {text(name): amount(each) for name, each in given.items()}


def labels(given: Any) -> dict[str, str]:
    return {text(key): text(each) for key, each in dict(given).items()}


def without(options: Options, *names: str) -> Options:
    return {name: each for name, each in options.items() if name not in names}
