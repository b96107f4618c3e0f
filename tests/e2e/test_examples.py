"""Every example, which checks its own result, succeeds both alone and on three nodes."""

import re

import pytest

from harness import EXAMPLES, ROOT, Machine

NAMES = {path.stem for path in (ROOT / "examples").glob("*.cpp")}
WITH_ARGUMENTS = {
    "cora_epochs",
    "cora_train_nodes",
    "constant_folding",
    "show_table",
    "cora_samples",
    "train_cora",
    "serve_models",  # It serves until it is ended: see test_http.py.
}


@pytest.mark.parametrize("name", sorted(NAMES - WITH_ARGUMENTS))
def test_example(machine, launcher, name):
    machine.run(*launcher, EXAMPLES / name)


def test_constant_folding(machine, launcher):
    output = machine.run(*launcher, EXAMPLES / "constant_folding", "200").stdout
    assert "fold_constants ran: 1 added, 51 replaced" in output


def test_show_table(machine, launcher):
    (machine.folder / "prices.csv").write_text("Prices\n\ncode;price\n007;1,5\n", encoding="utf-16")
    output = machine.run(*launcher, EXAMPLES / "show_table", "prices.csv").stdout
    assert output.splitlines() == ["{code: string, price: float64}", '{"code":"007","price":1.5}']


@pytest.fixture(scope="module")
def cora_graph(cora, tmp_path_factory):
    converter = Machine(tmp_path_factory.mktemp("cora"))
    converter.troupe("graph", "convert", cora / "graph.csv.xz", "graph")
    return converter.folder / "graph"


def test_cora_epochs(machine, launcher, cora_graph):
    pipelines = [
        f"DatasetPipeline(num_windows={w}, num_stages={s})" for w, s in ((3, 1), (6, 1), (6, 2), (6, 3))
    ]
    epoch = "2708 rows of 50 features, class sizes 351 217 418 818 426 298 180"
    assert machine.run(*launcher, EXAMPLES / "cora_epochs", cora_graph).stdout.splitlines() == [
        "Dataset(num_blocks=5, num_rows=2708, schema={id: int64})",
        *pipelines,
        f"epoch 0: {epoch}",
        f"epoch 1: {epoch}",
    ]


def test_cora_samples(machine, launcher, cora_graph):
    pipeline = "DatasetPipeline(num_windows=None, num_stages=2)"
    assert machine.run(*launcher, EXAMPLES / "cora_samples", cora_graph).stdout.splitlines() == [
        pipeline,
        "nodes: 10 batches, 1400 rows, 7 different labels",
        pipeline,
        "edges: 10 batches, 1400 rows, 1 different labels",
    ]


def test_train_cora(machine, launcher, cora_graph):
    output = machine.run(*launcher, EXAMPLES / "train_cora", cora_graph).stdout
    assert float(re.search(r"test accuracy: ([\d.]+)%", output)[1]) >= 77


def test_cora_train_nodes(machine, launcher, cora, cora_graph):
    output = machine.run(*launcher, EXAMPLES / "cora_train_nodes", cora_graph, cora / "train.nodes").stdout
    assert output.startswith("140 rows\nDatasetPipeline(num_windows=35,")
    assert output.endswith("labels 3 4\n")
