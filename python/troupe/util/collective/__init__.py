"""Groups that processes know by name, with the calls of `ray.util.collective`. All work in place."""

from collections.abc import Sequence
from typing import Any

from troupe import _core, _workers
from troupe._actors import ActorHandle
from troupe._code import Shipped
from troupe._objects import get
from troupe._tasks import remote
from troupe.exceptions import InputError
from troupe.util.actor_group import ActorGroup
from troupe.util.collective import types
from troupe.util.collective.types import Backend, ReduceOp

__all__ = [
    "allreduce",
    "barrier",
    "broadcast",
    "create_collective_group",
    "destroy_collective_group",
    "get_collective_group_size",
    "get_rank",
    "init_collective_group",
    "is_group_initialized",
    "types",
]

# Ray's collectives have this limit, which is torch's default.
TIMEOUT_S = 1800

_groups: dict[str, ActorGroup] = {}


class GroupTickets:
    """Gives each rank its ticket. Once all have one, the name is free for another group."""

    def __init__(self) -> None:
        self.size = 0
        self.left: dict[int, dict[str, Any]] = {}

    def take(self, size: int, rank: int) -> dict[str, Any]:
        if not self.left:
            self.size, self.left = size, dict(enumerate(_core.new_group(size)))
        if size != self.size:
            raise InputError(f"world_size is {size}, but another member gave {self.size}")
        if rank not in self.left:
            raise InputError(f"another member has taken rank {rank}")
        return self.left.pop(rank)


def init_collective_group(
    world_size: int,
    rank: int,
    backend: str = Backend.NCCL,
    group_name: str = "default",
    gloo_timeout: int = 30000,
) -> None:
    """Returns once all ranks have called it. `gloo_timeout` limits that wait, in milliseconds."""
    _require_worker()
    _check_names(backend, group_name)
    _require_unused(group_name)
    if not 0 <= rank < world_size:
        raise InputError(f"a group of {world_size} has no rank {rank}")
    tickets = remote(GroupTickets).options(name=f"collective group {group_name}", get_if_exists=True).remote()
    try:
        _join(None, get(tickets.take.remote(world_size, rank)), group_name, gloo_timeout)
    finally:
        # A traceback would keep the actor alive, and with it the ranks that a failed attempt has taken.
        del tickets


def create_collective_group(
    actors: Sequence[ActorHandle],
    world_size: int,
    ranks: Sequence[int],
    backend: str = Backend.NCCL,
    group_name: str = "default",
    gloo_timeout: int = 30000,
) -> None:
    """Makes each actor a member, after the calls that it has been sent already."""
    _check_names(backend, group_name)
    if len(set(actors)) != len(actors) or not len(actors) == len(ranks) == world_size > 0:
        raise RuntimeError(
            f"a group needs a different actor for each rank, but world_size is {world_size}, "
            f"with {len(set(actors))} actors and {len(ranks)} ranks"
        )
    if sorted(ranks) != list(range(world_size)):
        raise RuntimeError(f"ranks must be a permutation of 0 to {world_size - 1}, not {list(ranks)}")
    _core.require_cluster()
    join = Shipped(_join, "create_collective_group", _core.Role.ON_INSTANCE).code()
    tickets = _core.new_group(world_size)
    joins = [
        _core.on_instance(actor._reference, join).remote(tickets[rank], group_name, gloo_timeout)
        for actor, rank in zip(actors, ranks, strict=True)
    ]
    try:
        get(joins)
    finally:
        # If one has failed, the others would wait for it until the timeout.
        for each in joins:
            each.cancel()


def _join(_actor: object, ticket: dict[str, Any], group_name: str, gloo_timeout: int) -> None:
    _require_unused(group_name)
    group = ActorGroup(ticket)
    group.barrier(timeout=gloo_timeout / 1000)
    _groups[group_name] = group


def destroy_collective_group(group_name: str = "default") -> None:
    """Takes this process out of the group. The others' later collectives fail."""
    _require_worker()
    if group_name in _groups:
        _groups.pop(group_name)._member.leave()


def is_group_initialized(group_name: str) -> bool:
    return group_name in _groups


def get_rank(group_name: str = "default") -> int:
    """-1 if this process is no member."""
    _require_worker()
    return _groups[group_name].rank if group_name in _groups else -1


def get_collective_group_size(group_name: str = "default") -> int:
    """-1 if this process is no member."""
    _require_worker()
    return _groups[group_name].size if group_name in _groups else -1


def allreduce(tensor: Any, group_name: str = "default", op: ReduceOp = ReduceOp.SUM) -> None:
    _group_named(group_name).all_reduce(tensor, op, in_place=True, timeout=TIMEOUT_S)


def broadcast(tensor: Any, src_rank: int = 0, group_name: str = "default") -> None:
    _group_named(group_name).broadcast(tensor, src_rank, in_place=True, timeout=TIMEOUT_S)


def barrier(group_name: str = "default") -> None:
    _group_named(group_name).barrier(timeout=TIMEOUT_S)


def _require_worker() -> None:
    if not _workers.is_worker:
        raise RuntimeError("the calls of a collective group's members work only inside an actor or a task")


def _require_unused(group_name: str) -> None:
    if group_name in _groups:
        raise RuntimeError(f"this process has initialised the group {group_name!r} already")


def _check_names(backend: str, group_name: str) -> None:
    if backend.upper() not in (Backend.NCCL, Backend.GLOO, "TORCH_GLOO"):
        raise InputError(f"backend must be 'gloo' or 'nccl', not {backend!r}")
    if not group_name or not isinstance(group_name, str):
        raise InputError(f"group_name must be a text that is not empty, not {group_name!r}")


def _group_named(group_name: str) -> ActorGroup:
    _require_worker()
    if group_name not in _groups:
        raise RuntimeError(f"the collective group {group_name!r} is not initialised in this process")
    return _groups[group_name]
