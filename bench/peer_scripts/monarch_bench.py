"""Monarch's figures for the actor workloads. Start it with ./run."""

from __future__ import annotations

from importlib.metadata import version

from monarch.actor import Actor, endpoint, this_host

import harness
from harness import Bench


class Model(Actor):
    @endpoint
    def noop(self) -> None:
        pass


def main() -> None:
    options = harness.parser(__doc__, ("actor_sync", "actor_async")).parse_args()
    noop = this_host().spawn_procs({"cpus": 1}).spawn("model", Model).noop
    for name in options.only or ("actor_sync", "actor_async"):
        b = Bench(name, "monarch", version("torchmonarch"), options.quick)
        if name == "actor_sync":
            b.loop(lambda: noop.call_one().get(), "calls/s")
        else:
            n = b.size(10_000)
            b.rate(lambda n=n: [call.get() for call in [noop.call_one() for _ in range(n)]], n, "calls/s")


if __name__ == "__main__":
    main()
