"""Which part of an execution's arguments each input of a DAG stands for."""

from typing import Any, NamedTuple

from troupe import _core
from troupe._core import ObjectRef
from troupe.exceptions import InputError

POSITIONS_MAX = 1000


class Selector(NamedTuple):
    key: Any = None
    """`None` stands for the whole input."""
    is_attribute: bool = False

    def __str__(self) -> str:
        if self.key is None:
            return "input[:]"
        return self.key if isinstance(self.key, str) else f"input[{self.key!r}]"

    def pick(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """As in Ray, a lone argument is itself the input, and the selector looks inside it."""
        key = self.key
        is_lone = len(args) == 1 and not kwargs
        if key is None:
            if is_lone:
                return args[0]
            raise InputError(
                f"this DAG takes its input whole, as one argument, but got {len(args) + len(kwargs)}"
            )
        try:
            if not is_lone:
                return kwargs[key] if isinstance(key, str) else args[key]
            whole = args[0].result() if isinstance(args[0], ObjectRef) else args[0]
            if self.is_attribute:
                return getattr(whole, key)
            return whole if key == 0 and not hasattr(whole, "__getitem__") else whole[key]
        except (LookupError, AttributeError, TypeError) as cause:
            raise InputError(
                f"this DAG needs the input {self}, which execute was not given: {cause!r}"
            ) from None


class Inputs:
    """The selectors of one `InputNode`, each with a position among the core's inputs."""

    def __init__(self) -> None:
        self.whole = _core.Node.inputs()
        self.selectors: list[Selector] = []
        self.items: dict[Selector, _core.Node] = {}
        self.are_indices = True

    def position_of(self, selector: Selector) -> int:
        # While it can, an index keeps its own position, which is where a route finds it in a list.
        if type(selector.key) is int and selector.key < POSITIONS_MAX and self.are_indices:
            self.selectors += [Selector(each) for each in range(len(self.selectors), selector.key + 1)]
        if selector not in self.selectors:
            self.selectors.append(selector)
            self.are_indices = all(each.key == position for position, each in enumerate(self.selectors))
        position = self.selectors.index(selector)
        if selector not in self.items:
            self.items[selector] = self.whole.item(position, str(selector))
        return position

    def values(self, used: int, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
        """`used` has a bit for each position that the root reaches."""
        if self.are_indices and len(args) > 1 and used == (1 << len(args)) - 1:
            return list(args)
        return [
            each.pick(args, kwargs) if used >> position & 1 else None
            for position, each in enumerate(self.selectors[: used.bit_length()])
        ]
