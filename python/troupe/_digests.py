"""Hashes what is pickled by its content, for cached tasks.

A pickle itself differs from run to run: it has line numbers, random ids of classes, and sets in any order.
"""

import contextlib
import copyreg
import functools
import hashlib
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

from troupe import _core
from troupe._pickling import names_in

# These change without the class's meaning changing. A dataclass's methods say what its fields do.
INCIDENTAL = {
    *("__dict__", "__weakref__", "__doc__", "__module__", "__firstlineno__", "__static_attributes__"),
    *("__annotations__", "__dataclass_fields__", "__dataclass_params__", "__slotnames__", "_abc_impl"),
    *("_member_map_", "_value2member_map_", "__abstractmethods__"),
}
LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


@functools.cache
def is_library(module: str | None) -> bool:
    """Installed code counts by its name, and the user's own by what it says."""
    top = (module or "").partition(".")[0]
    if top == "troupe" or top in sys.stdlib_module_names - {"__main__"}:
        return True
    file = getattr(sys.modules.get(top), "__file__", None)
    return top != "__main__" and bool(file) and is_installed(Path(str(file)))


def is_installed(file: Path) -> bool:
    return bool(LIBRARY_FOLDERS & set(file.parts)) or file.is_relative_to(sysconfig.get_path("stdlib"))


class Digester:
    def __init__(self) -> None:
        self._open: dict[int, int] = {}  # The depth of each object that is being hashed.
        self._refs = 0
        self._known: dict[int, tuple[object, bytes]] = {}

    def of(self, item: Any) -> bytes:
        if item is None or item is Ellipsis or type(item) in (bool, int, float, complex):
            return hash_of(type(item).__name__, [(hex(item) if type(item) is int else repr(item)).encode()])
        if type(item) is str:
            return hash_of("str", [item.encode(errors="surrogatepass")])
        if id(item) in self._known:
            return self._known[id(item)][1]
        if id(item) in self._open:
            return hash_of("cycle", [self.of(len(self._open) - self._open[id(item)])])
        self._open[id(item)] = len(self._open)
        try:
            digest = hash_of(type(item).__qualname__, self._parts(item))
        finally:
            del self._open[id(item)]
        self._known[id(item)] = item, digest
        return digest

    def _parts(self, item: Any) -> Iterable[Any]:
        if type(item) in (bytes, bytearray):
            return [item]
        if type(item).__name__ == "PickleBuffer":
            return [item.raw()]
        if type(item) in (set, frozenset):
            return sorted(map(self.of, item))
        return map(self.of, item if type(item) in (list, tuple) else self._content(item))

    def _content(self, item: Any) -> Iterable[Any]:
        if type(item) is dict:
            return [each for pair in item.items() for each in pair]
        if isinstance(item, _core.ObjectRef):
            self._refs += 1
            return [self._refs]  # The core adds the content of each.
        if isinstance(item, _core.ActorReference):
            return [item.hex()]
        if isinstance(item, CodeType):
            return content_of_code(item)
        if isinstance(item, ModuleType):
            return [item.__name__]
        if isinstance(item, type | FunctionType | BuiltinFunctionType):
            return content_of_definition(item)
        if hasattr(type(item), "_troupe_definition"):
            return [item._troupe_definition()]
        if isinstance(item, staticmethod | classmethod):
            return [item.__func__]
        if isinstance(item, property):
            return [item.fget, item.fset]
        if isinstance(item, functools.cached_property):
            return [item.func]
        if type(item).__module__ == "functools" and hasattr(item, "__wrapped__"):
            return [item.__wrapped__]
        return content_by_reduction(item)


def hash_of(kind: str, parts: Iterable[Any]) -> bytes:
    hashed = hashlib.sha256(kind.encode() + b"\0")
    for each in parts:
        hashed.update(each)
    return hashed.digest()


def content_of_code(code: CodeType) -> list[Any]:
    arguments = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    counts = code.co_argcount, code.co_posonlyargcount, code.co_flags & ~0x10  # CO_NESTED
    return [code.co_code, code.co_consts, code.co_names, code.co_exceptiontable, arguments, counts]


def content_of_definition(item: Any) -> list[Any]:
    module = getattr(item, "__module__", None)
    if isinstance(item, BuiltinFunctionType):
        return [module, item.__qualname__, item.__self__]
    is_local = "<locals>" in item.__qualname__
    if is_library(module) and not is_local:
        return [module, item.__qualname__]
    if isinstance(item, type):
        members = sorted((name, each) for name, each in vars(item).items() if name not in INCIDENTAL)
        return [item.__name__, item.__bases__, members]
    cells = []
    for cell in item.__closure__ or ():
        with contextlib.suppress(ValueError):  # It has yet to be assigned.
            cells.append(cell.cell_contents)
    names = sorted(set(names_in(item.__code__)))
    used = (
        []
        if is_library(module)
        else [(name, item.__globals__[name]) for name in names if name in item.__globals__]
    )
    return [item.__code__, item.__defaults__, item.__kwdefaults__, cells, used, members_used(used, names)]


def members_used(used: list[tuple[str, Any]], names: list[str]) -> list[tuple[str, Any]]:
    """What `helpers.clean` may mean, if `helpers` is one of the user's modules."""
    found = []
    waiting = [each for _, each in used if isinstance(each, ModuleType)]
    seen = set()
    while waiting:
        module = waiting.pop()
        if id(module) not in seen and not is_library(module.__name__):
            seen.add(id(module))
            members = [(name, vars(module)[name]) for name in names if name in vars(module)]
            found += members
            waiting += [each for _, each in members if isinstance(each, ModuleType)]
    return found


def content_by_reduction(item: Any) -> list[Any]:
    reducer = copyreg.dispatch_table.get(type(item))
    try:
        reduced = reducer(item) if reducer else item.__reduce_ex__(5)
    except TypeError:
        # Such as a lock or a connection, which a global of an imported module may be.
        return [type(item)]
    if isinstance(reduced, str):
        return [getattr(item, "__module__", None), reduced]
    if isinstance(item, set | frozenset):
        return [type(item), set(item), reduced[2:]]
    return [*reduced[:3], *(list(each or ()) for each in reduced[3:5])]


def digest_of(item: object) -> str:
    return Digester().of(item)[:16].hex()
