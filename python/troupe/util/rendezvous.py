"""Gives the members of a group their ranks and an address to meet at, as `torch.distributed` needs."""

import asyncio
import socket
from typing import NamedTuple

from troupe import _core
from troupe._cluster import nodes
from troupe._tasks import remote
from troupe.exceptions import GetTimeoutError, InputError


class Member(NamedTuple):
    rank: int
    world_size: int
    init_method: str
    """Such as `tcp://10.0.0.1:40123`: a port that was free on the node of rank 0."""


def get_node_ip_address() -> str:
    """The address at which the cluster's other nodes reach this one."""
    here = _core.this_node()
    return next(str(node["NodeManagerAddress"]) for node in nodes() if node["NodeID"] == here)


def free_address() -> str:
    host = get_node_ip_address()
    with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
        probe.bind((host, 0))
        return f"tcp://{f'[{host}]' if ':' in host else host}:{probe.getsockname()[1]}"


class Meeting:
    def __init__(self, size: int) -> None:
        self.size = size
        self.offers: dict[int, str] = {}
        self.is_complete = asyncio.Event()

    async def join(self, rank: int | None, offer: str) -> Member:
        free = [each for each in range(self.size) if each not in self.offers and rank in (None, each)]
        if not free:
            raise InputError(f"a group of {self.size} has no {'' if rank is None else f'rank {rank} '}left")
        self.offers[free[0]] = offer
        if len(self.offers) == self.size:
            self.is_complete.set()
        await self.is_complete.wait()
        return Member(free[0], self.size, self.offers[0])


class Rendezvous:
    """One meeting of `world_size` tasks or actors. Pass it to each of them."""

    def __init__(self, world_size: int) -> None:
        if not 1 <= world_size < 1000:
            raise InputError(f"world_size must be from 1 to 999, not {world_size}")
        self._meeting = remote(Meeting).remote(world_size)

    def join(self, rank: int | None = None, timeout: float | None = 300) -> Member:
        """Returns once all have joined. Without a rank, a member gets the lowest that is left."""
        try:
            member: Member = self._meeting.join.remote(rank, free_address()).result(timeout)
        except GetTimeoutError:
            raise GetTimeoutError(f"not all members joined within {timeout} s") from None
        return member
