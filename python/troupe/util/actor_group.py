"""Collectives among the actors of a pool."""

import contextlib
import sys
from collections.abc import Iterator
from typing import Any

from troupe import _core
from troupe._core import ReduceOp
from troupe.exceptions import InputError


class ActorGroup:
    """One member's view of the calls that `ActorPool.call_all` has started.

    All members must make the same collectives in the same order, one at a time, with tensors of the same
    dtype and shape. A tensor is a NumPy array or a torch tensor on the CPU. Timeouts are in seconds.
    """

    def __init__(self, ticket: dict[str, Any]) -> None:
        self.rank: int = ticket["rank"]
        self.size: int = ticket["size"]
        self._ticket = ticket
        self._member = _core.GroupMember(ticket)

    def barrier(self, *, timeout: float | None = None) -> None:
        """Returns once all members have called it."""
        self._member.barrier(timeout)

    def broadcast(
        self, tensor: Any, root: int = 0, *, in_place: bool = False, timeout: float | None = None
    ) -> Any:
        """Returns the tensor that the member `root` gave."""
        result = tensor if in_place else copy_of(tensor)
        with elements_of(result, is_written=self.rank != root) as array:
            self._member.broadcast(array, root, timeout)
        return result

    def all_reduce(
        self, tensor: Any, op: ReduceOp | str = "sum", *, in_place: bool = False, timeout: float | None = None
    ) -> Any:
        """Combines the members' tensors in the order of their ranks, so that all get the same bits."""
        chosen = ReduceOp.__members__.get(op.upper()) if isinstance(op, str) else op
        if not isinstance(chosen, ReduceOp):
            raise InputError(f"op must be 'sum', 'product', 'min', 'max' or a ReduceOp, not {op!r:.60}")
        result = tensor if in_place else copy_of(tensor)
        with elements_of(result) as array:
            self._member.all_reduce(array, chosen, timeout)
        return result

    def __reduce__(self) -> tuple[type["ActorGroup"], tuple[Any, ...]]:
        return ActorGroup, (self._ticket,)

    def __repr__(self) -> str:
        return f"ActorGroup(rank={self.rank}, size={self.size})"


def is_torch(tensor: object) -> bool:
    return "torch" in sys.modules and isinstance(tensor, sys.modules["torch"].Tensor)


def copy_of(tensor: Any) -> Any:
    import numpy as np

    return tensor.detach().clone() if is_torch(tensor) else np.array(tensor, order="C")


@contextlib.contextmanager
def elements_of(tensor: Any, is_written: bool = True) -> Iterator[Any]:
    """A contiguous array, whose changes reach `tensor`."""
    import numpy as np

    try:
        array = tensor.detach().numpy() if is_torch(tensor) else tensor
    except (TypeError, RuntimeError) as refusal:
        raise InputError(f"a collective cannot take this torch tensor: {refusal}") from None
    if not isinstance(array, np.ndarray):
        raise InputError(f"a collective in place takes a NumPy array or a torch tensor, not {tensor!r:.60}")
    if array.dtype.char not in "?bhilqBHILQefd":
        raise InputError(
            f"a collective takes booleans, integers or reals of up to 64 bits, not {array.dtype}"
        )
    if is_written and not array.flags.writeable:
        raise InputError(
            "a collective cannot overwrite a read-only array, such as an argument: copy it first"
        )
    plain = np.require(array, array.dtype.newbyteorder("="), ["C", "A"])
    yield plain
    if is_written and not np.may_share_memory(plain, array):
        array[...] = plain
