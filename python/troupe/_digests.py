"""Hashes what is pickled by its content, for cached tasks.

A pickle itself differs from run to run: it has line numbers, random ids of classes, and sets in any order.
"""

import contextlib
import dis
import enum
import functools
import hashlib
import importlib.util
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

from troupe import _core
from troupe._classes import progress
from troupe._pickling import names_in, pickler_class

# These change without the class's meaning changing. A dataclass's methods say what its fields do.
INCIDENTAL = {
    *("__dict__", "__weakref__", "__doc__", "__module__", "__firstlineno__", "__static_attributes__"),
    *("__annotations__", "__dataclass_fields__", "__dataclass_params__", "__slotnames__", "_abc_impl"),
    *("_value2member_map_", "__abstractmethods__"),
}
LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
DYNAMIC = {"getattr", "vars", "__dict__"}
CO_NESTED = 0x10


@functools.cache
def is_library(module: str | None) -> bool:
    """Installed code counts by its name, and the user's own by what it says."""
    top = (module or "__main__").partition(".")[0]
    if top == "__main__":
        return False
    if top == "troupe" or top in sys.stdlib_module_names:
        return True
    try:
        spec = importlib.util.find_spec(top)
    except ValueError:  # It was made at run time.
        return False
    places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
    return any(LIBRARY_FOLDERS & set(Path(each).parts) for each in places if each)


class Digester:
    def __init__(self) -> None:
        # Each object that could be changed or be part of a cycle, with the number by which a repeat counts.
        self._seen: dict[int, tuple[int, object]] = {}

    def of(self, item: Any) -> bytes:
        return hash_of(type(item).__qualname__, self._parts(item))

    def _parts(self, item: Any) -> Iterable[Any]:
        kind = type(item)
        if item is None or item is Ellipsis or kind in (bool, int, float, complex):
            return [(hex(item) if kind is int else repr(item)).encode()]
        if kind is str:
            return [item.encode(errors="surrogatepass")]
        if kind in (bytes, bytearray, pickle.PickleBuffer):
            return [pickle.PickleBuffer(item).raw()]
        if kind not in (tuple, frozenset, CodeType):
            if id(item) in self._seen:
                return [b"again %d" % self._seen[id(item)][0]]
            self._seen[id(item)] = len(self._seen), item
        if kind in (set, frozenset):
            return sorted(map(self._of_member, item))
        return map(self.of, item if kind in (list, tuple) else content_of(item))

    def _of_member(self, item: Any) -> bytes:
        """No member of a set depends on which came before it."""
        count = len(self._seen)
        digest = self.of(item)
        while len(self._seen) > count:
            self._seen.popitem()
        return digest


def hash_of(kind: str, parts: Iterable[Any]) -> bytes:
    hashed = hashlib.sha256(kind.encode() + b"\0")
    for each in parts:
        hashed.update(each)
    return hashed.digest()


def content_of(item: Any) -> Iterable[Any]:
    match item:
        case dict() if type(item) is dict:
            return [each for pair in item.items() for each in pair]
        case _core.ObjectRef():
            return []  # The core adds the content of each.
        case _core.ActorReference():
            return [item.hex()]
        case CodeType():
            return content_of_code(item)
        case ModuleType():
            members = () if is_library(item.__name__) else vars(item).items()
            return [item.__name__, [each for each in members if not each[0].startswith("__")]]
        case type():
            return content_of_class(item)
        case FunctionType():
            return content_of_function(item)
        case BuiltinFunctionType():
            return [item.__module__, item.__qualname__, item.__self__]
        case enum.Enum():
            return [type(item), item.name, item.value]
        case functools.cached_property():
            return [item.func]
    if hasattr(type(item), "_troupe_definition"):
        return [item._troupe_definition()]
    if type(item).__module__ == "functools" and hasattr(item, "__wrapped__"):
        return [item.__wrapped__]
    return content_by_reduction(item)


def content_of_code(code: CodeType) -> list[Any]:
    arguments = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    counts = code.co_argcount, code.co_posonlyargcount, code.co_flags & ~CO_NESTED
    return [code.co_code, code.co_consts, code.co_names, code.co_exceptiontable, arguments, counts]


def content_of_class(kind: type) -> list[Any]:
    # A class that a library has made for the user, as `make_dataclass` does, cannot be found there by name.
    if is_library(kind.__module__) and not is_pickled_whole(kind):
        return [kind.__module__, kind.__qualname__]
    members = sorted((name, each) for name, each in vars(kind).items() if name not in INCIDENTAL)
    return [kind.__name__, type(kind), kind.__bases__, members]


def is_pickled_whole(kind: type) -> bool:
    found: Any = sys.modules.get(kind.__module__)
    for name in kind.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is not kind and kind.__module__ != "builtins"


def content_of_function(function: FunctionType) -> list[Any]:
    # `functools.wraps` changes a function's own names, but not these.
    code, module = function.__code__, function.__globals__.get("__name__")
    if is_library(module) and "<" not in code.co_qualname:
        return [module, code.co_qualname]
    cells = []
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # It has yet to be assigned.
            cells.append(cell.cell_contents)
    used = [] if is_library(module) else globals_used(function)
    return [code, function.__defaults__, function.__kwdefaults__, vars(function), cells, used]


def globals_used(function: FunctionType) -> list[tuple[str, Any]]:
    """Of a module, only the members that the function names: `helpers.clean`, and not all of `helpers`."""
    names = sorted(set(names_in(function.__code__)))
    spaces = [function.__globals__, *map(vars, imports_in(function.__code__, function.__globals__))]
    used: list[tuple[str, Any]] = []
    if DYNAMIC.intersection(names):
        used = [("", each) for each in imports_in(function.__code__, function.__globals__)]
    for space in spaces:
        for name, each in ((name, space[name]) for name in names if name in space):
            # With `getattr`, any member of a module may be meant.
            if not isinstance(each, ModuleType) or DYNAMIC.intersection(names):
                used.append((name, each))
                continue
            used.append((name, each.__name__))
            if not is_library(each.__name__) and all(vars(each) is not other for other in spaces):
                spaces.append(vars(each))
    return used


def imports_in(code: CodeType, space: dict[str, Any]) -> Iterator[ModuleType]:
    """The user's modules that the code imports as it runs."""
    steps = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
    for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME" and (level.argval or not is_library(step.argval)):
            with contextlib.suppress(ImportError):
                yield __import__(step.argval, space, {}, members.argval, level.argval)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from imports_in(constant, space)


def content_by_reduction(item: Any) -> list[Any]:
    reducer = pickler_class().dispatch_table.get(type(item))
    try:
        reduced: Any = reducer(item) if reducer else item.__reduce_ex__(5)
    except (TypeError, pickle.PicklingError):
        # Only a global of an imported module can get here, such as a lock or a connection.
        return [type(item), getattr(item, "__dict__", None)]
    if isinstance(reduced, str):
        return [getattr(item, "__module__", None), reduced]
    if isinstance(item, set | frozenset):
        return [type(item), set(item), reduced[2:]]
    return [*reduced[:3], *(list(each or ()) for each in reduced[3:5])]


def digest_of(unpickle: Callable[[], object]) -> str:
    progress.is_isolated = True
    try:
        item = unpickle()
    finally:
        progress.is_isolated = False
    return Digester().of(item)[:16].hex()
