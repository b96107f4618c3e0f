"""The model of graphsage.py on 4 trainer actors, under PyTorch's DistributedDataParallel.

One pipeline is split among them. If one dies, a new group goes on from the last checkpoint.

    troupe start --nodes 2 && troupe submit graphsage_ddp.py CORA_FOLDER
"""

import io
import os
import sys
from collections.abc import Iterator
from typing import NamedTuple

import graphsage
import torch

import troupe
from troupe.data import DataIterator
from troupe.graph import Cora
from troupe.util import Rendezvous
from troupe.util.scheduling_strategies import NodeAffinitySchedulingStrategy

TRAINERS = 4
RESTARTS_MAX = 3


class Checkpoint(NamedTuple):
    epochs: int = 0
    state: bytes = b""


@troupe.remote
class Trainer:
    def __init__(self, meeting: Rendezvous, rank: int, shard: DataIterator, start: Checkpoint) -> None:
        member = meeting.join(rank)
        torch.distributed.init_process_group("gloo", **member._asdict())
        torch.manual_seed(rank)
        self.model = graphsage.GraphSage()
        self.optimizer = graphsage.optimizer_for(self.model)
        if start.state:
            weights, moments = torch.load(io.BytesIO(start.state))
            self.model.load_state_dict(weights)
            self.optimizer.load_state_dict(moments)
        self.parallel = torch.nn.parallel.DistributedDataParallel(self.model)
        self.shard = shard
        self.start = start
        print(f"rank {rank} is process {os.getpid()} on node {troupe.get_runtime_context().get_node_id()}")

    def run(self) -> Iterator[Checkpoint]:
        """Yields a checkpoint after each epoch."""
        for epoch in self.shard.iter_epochs():
            batches = epoch.iter_torch_batches(batch_size=18)
            graphsage.train(self.parallel, self.optimizer, batches)
            saved = io.BytesIO()
            torch.save((self.model.state_dict(), self.optimizer.state_dict()), saved)
            yield Checkpoint(self.start.epochs + epoch.index + 1, saved.getvalue())


def start_group(cora: Cora, start: Checkpoint) -> list[troupe.ActorHandle]:
    # Equal shards give every trainer the same number of steps, which all-reduce needs.
    shards = graphsage.samples(cora, "train.nodes", graphsage.EPOCHS - start.epochs).split(
        TRAINERS, equal=True
    )
    meeting, nodes = Rendezvous(TRAINERS), troupe.nodes()
    places = [
        NodeAffinitySchedulingStrategy(nodes[rank % len(nodes)]["NodeID"], soft=True)
        for rank in range(TRAINERS)
    ]
    return [
        Trainer.options(scheduling_strategy=places[rank]).remote(meeting, rank, shards[rank], start)
        for rank in range(TRAINERS)
    ]


def next_checkpoint(runs: list[troupe.ObjectRefGenerator[Checkpoint]]) -> Checkpoint:
    """Takes them as they come: when one trainer dies, the others may wait for it for ever."""
    while runs:
        (ready,), runs = troupe.wait(runs)
        checkpoint = troupe.get(next(ready))
    return checkpoint


def main() -> None:
    cora = Cora(sys.argv[1])
    latest = Checkpoint()
    for _ in range(1 + RESTARTS_MAX):
        trainers = start_group(cora, latest)
        try:
            runs = [each.run.options(stream_buffer=1).remote() for each in trainers]
            while latest.epochs < graphsage.EPOCHS:
                latest = next_checkpoint(runs)
                print(f"epoch {latest.epochs} is done")
        except troupe.exceptions.TroupeError as cause:
            print(f"resuming after epoch {latest.epochs}: {str(cause).splitlines()[0]}")
        for each in trainers:
            troupe.kill(each)
        if latest.epochs == graphsage.EPOCHS:
            break
    else:
        sys.exit("the trainers keep failing")
    model = graphsage.GraphSage()
    model.load_state_dict(torch.load(io.BytesIO(latest.state))[0])
    print(f"test accuracy: {graphsage.accuracy(model, cora):.1%}")


if __name__ == "__main__":
    main()
