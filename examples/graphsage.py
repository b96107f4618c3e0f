"""GraphSAGE on Cora, in PyTorch. Workers sample each batch's neighbourhood while the model trains.

python graphsage.py CORA_FOLDER
"""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch

import troupe
from troupe.graph import Cora, Graph

FANOUTS = [10, 10]
HIDDEN = 64
EPOCHS = 30

Batch = dict[str, Any]


class GraphSage(torch.nn.Module):  # type: ignore[misc]
    """Two layers, each of which averages a node with its sampled neighbours."""

    def __init__(self) -> None:
        super().__init__()
        self.first = torch.nn.Linear(Cora.FEATURE_DIM, HIDDEN)
        self.second = torch.nn.Linear(HIDDEN, Cora.NUM_CLASSES)
        self.dropout = torch.nn.Dropout(0.5)

    def forward(self, words: torch.Tensor) -> torch.Tensor:
        """`words` has, for a node and each of its neighbours, the mean over that one's neighbourhood."""
        hidden = torch.relu(self.first(words))
        return self.second(self.dropout(hidden.mean(dim=1)))


def neighbourhoods(ids: Batch, graph: Graph) -> Batch:
    """The first layer's mean has no parameters, so it is taken here, in a worker."""
    seed = troupe.data.get_map_context().seed

    def with_neighbours(nodes: Any, hop: int) -> Any:
        others = graph.sample_neighbors(nodes, 0, FANOUTS[hop], "random", seed=seed ^ hop)[0]
        return np.column_stack([nodes.reshape(-1), others])

    near = with_neighbours(ids["text"].astype(np.int64), 0)
    far = with_neighbours(near, 1)
    words = graph.node_features(far, [[0, Cora.FEATURE_DIM]], np.float32).reshape(
        *near.shape, -1, Cora.FEATURE_DIM
    )
    labels = graph.node_features(ids, [[1, 1]], np.float32)
    # Cora's rows sum to 1, which leaves them too small to learn from quickly.
    return {"words": 10 * words.mean(axis=2), "label": labels[:, 0].astype(np.int64)}


def samples(cora: Cora, nodes: str, epochs: int) -> troupe.data.DatasetPipeline:
    ids = troupe.data.read_text(Path(cora.data_dir(), nodes))
    shuffled = ids.repeat(epochs).random_shuffle_each_window(seed=0)
    return shuffled.map_batches(neighbourhoods, batch_size=35, fn_args=[cora])


def optimizer_for(model: torch.nn.Module) -> torch.optim.Optimizer:
    return torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=0.005)


def train(model: torch.nn.Module, optimizer: torch.optim.Optimizer, batches: Iterable[Batch]) -> None:
    model.train()
    for batch in batches:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(batch["words"]), batch["label"]).backward()
        optimizer.step()


def accuracy(model: torch.nn.Module, cora: Cora, draws: int = 4) -> float:
    """Averages each test node's scores over several draws of its neighbourhood."""
    model.eval()
    ids = troupe.data.read_text(Path(cora.data_dir(), "test.nodes")).repeat(draws).with_options(seed=0)
    batches = ids.map_batches(neighbourhoods, batch_size=100, fn_args=[cora]).iter_torch_batches(
        batch_size=100
    )
    with torch.no_grad():
        scores, labels = map(
            torch.cat, zip(*((model(each["words"]), each["label"]) for each in batches), strict=True)
        )
    guesses = scores.reshape(draws, -1, Cora.NUM_CLASSES).sum(dim=0).argmax(dim=1)
    return float((guesses == labels[: len(guesses)]).float().mean())


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    cora = Cora(sys.argv[1])
    model = GraphSage()
    train(model, optimizer_for(model), samples(cora, "train.nodes", EPOCHS).iter_torch_batches(batch_size=70))
    print(f"test accuracy: {accuracy(model, cora):.1%}")


if __name__ == "__main__":
    main()
