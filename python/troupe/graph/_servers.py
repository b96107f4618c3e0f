"""DeepGNN's servers. Here an address is a name in the cluster, and nothing listens on it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from troupe import _core
from troupe._actors import ActorHandle, get_actor, kill
from troupe._tasks import remote
from troupe.exceptions import InputError
from troupe.graph._client import Graph
from troupe.graph._loading import Place, refuse_storage
from troupe.util.scheduling_strategies import NodeAffinitySchedulingStrategy

NAMESPACE = "troupe.graph"


class Offer(NamedTuple):
    folder: str
    index: int  # type: ignore[assignment]
    total: int
    node: str


class GraphServer:
    """Stands for one server. Server 0 loads the graph for its first client, and keeps it."""

    def __init__(self, offer: Offer) -> None:
        self.offer = offer
        self.loaded: tuple[list[str], _core.Graph] | None = None

    def describe(self) -> Offer:
        return self.offer

    def load(self, nodes: list[str]) -> _core.Graph:
        if self.loaded is None or self.loaded[0] != nodes:
            options = {"shards": self.offer.total, "nodes": list(dict.fromkeys(nodes))}
            self.loaded = nodes, _core.load_graph(self.offer.folder, options)
        return self.loaded[1]


class Server:
    """Offers shard `index` of `total_shards` from this node, until `reset`. Past the last, it is empty."""

    def __init__(
        self, hostname: str, data_path: Place, index: int, total_shards: int, **options: Any
    ) -> None:
        refuse_storage("Server", options)
        if index < 0 or total_shards < 1:
            raise InputError(
                f"a server's index must be 0 or more and its total 1 or more, not {index} and {total_shards}"
            )
        if not Path(data_path).is_dir():
            raise InputError(f"{os.fspath(data_path)} is not a folder")
        self.hostname = hostname
        offer = Offer(os.fspath(Path(data_path).absolute()), index, total_shards, _core.this_node())
        here = NodeAffinitySchedulingStrategy(offer.node, soft=False)
        self._actor: ActorHandle | None = (
            remote(GraphServer)
            .options(name=hostname, namespace=NAMESPACE, scheduling_strategy=here, shared=True)
            .remote(offer)
        )

    def reset(self) -> None:
        """Frees the address. Clients that have connected keep their graph."""
        if self._actor is not None:
            kill(self._actor)
        self._actor = None


def connect(addresses: list[str]) -> _core.Graph:
    try:
        servers = [get_actor(each, NAMESPACE) for each in addresses]
    except InputError as missing:
        try:
            (name,) = addresses
            return _core.find_graph(name)
        except ValueError:
            raise InputError(
                f"no Server or served graph is at {' and '.join(addresses)}: {missing}"
            ) from None
    described: list[tuple[Offer, ActorHandle]] = [(each.describe.remote().result(), each) for each in servers]
    holders = sorted(
        (each for each in described if each[0].index < each[0].total), key=lambda each: each[0].index
    )
    offers = [offer for offer, _ in holders]
    if not offers or [(each.index, each.total) for each in offers] != [
        (i, len(offers)) for i in range(len(offers))
    ]:
        held = ", ".join(f"{each.index} of {each.total}" for each in offers) or "none"
        raise InputError(f"the servers must hold each shard exactly once, but hold {held}")
    if len({each.folder for each in offers}) > 1:
        raise InputError(
            f"the servers must share one folder, but have {', '.join(each.folder for each in offers)}"
        )
    shards: _core.Graph = holders[0][1].load.remote([each.node for each in offers]).result()
    return shards


class DistributedClient(Graph):
    """Queries the graph that some `Server`s hold together, or one that is served under a name."""

    def __init__(
        self, servers: str | Server | Sequence[str | Server], *, delayed_start: bool = False, **options: Any
    ) -> None:
        refuse_storage("DistributedClient", options)
        given = [servers] if isinstance(servers, str | Server) else servers
        addresses = [each if isinstance(each, str) else each.hostname for each in given]
        super().__init__(lambda: connect(addresses))
        if not delayed_start:
            self._connected = self._shards
