"""Any value that Python can pickle comes back the same, from the store, a task and another node."""

import collections
import datetime
import decimal
import fractions
import random
import types

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import torch
from sklearn import ensemble, feature_extraction, linear_model, pipeline

import troupe
from harness import Machine
from troupe.util.scheduling_strategies import NodeAffinitySchedulingStrategy

DTYPES = ["?", "i1", "u2", ">i4", "i8", "f2", "f4", "f8", "c16", "U3", "S2", "M8[s]", "i2,f8", "O"]


@pytest.fixture(scope="module")
def ways(tmp_path_factory):
    """Each takes a value somewhere and back."""
    machine = Machine(tmp_path_factory.mktemp("cluster"))
    machine.troupe("start", "--nodes", "2")
    echo = troupe.remote(lambda item: item)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TROUPE_HOME", str(machine.home))
        with troupe.init(address="auto"):
            here = troupe.get_runtime_context().get_node_id()
            near, far = (
                echo.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=False))
                for node in (here, *(machine.living_nodes() - {here}))
            )
            yield [
                lambda item: troupe.get(troupe.put(item)),
                lambda item: troupe.get(near.remote(item)),
                lambda item: troupe.get(far.remote(troupe.put(item))),
            ]
    machine.close()


def random_array(chance):
    shape = [chance.choice([0, 1, 2, 3, 40]) for _ in range(chance.randrange(4))]
    array = (np.arange(int(np.prod(shape))) % 100).astype(chance.choice(DTYPES)).reshape(shape)
    return chance.choice([array, array.T, array[::2] if shape else array])


def random_key(chance):
    return chance.choice(
        [
            None,
            chance.random() < 0.5,
            chance.getrandbits(chance.choice([8, 63, 64, 200])) * chance.choice([1, -1]),
            chance.choice([0.5, -0.0, float("inf"), 1e300]),
            "".join(chance.choices("aé\0😀\ud800", k=chance.randrange(5))),
            chance.randbytes(chance.choice([0, 3, 200_000]) if chance.random() < 0.05 else 2),
            (chance.randrange(3), ("nested", chance.randrange(3))),
            frozenset(range(chance.randrange(3))),
            datetime.date(2024, 1, 1 + chance.randrange(28)),
            decimal.Decimal(chance.randrange(1000)) / 100,
            fractions.Fraction(1, 1 + chance.randrange(9)),
        ]
    )


def random_value(chance, budget):
    """It has about `budget` leaves, spread wide or deep."""
    if budget <= 1:
        return chance.choice([random_key, random_array, random_array])(chance)
    count = min(budget, chance.choice([1, 2, 5, 300, 2000]))
    items = [random_value(chance, (budget - 1) // count) for _ in range(count)]
    return chance.choice(
        [
            lambda: items,
            lambda: tuple(items),
            lambda: collections.deque(items),
            lambda: {random_key(chance): each for each in items},
            lambda: collections.OrderedDict(enumerate(items)),
            lambda: types.SimpleNamespace(items=items),
        ]
    )()


def plain(item):
    """A form that `==` compares in full, types included."""
    if isinstance(item, np.ndarray):
        # NumPy's own pickles keep the byte order only of a contiguous array.
        return item.dtype.newbyteorder("="), item.shape, item.tolist()
    if isinstance(item, types.SimpleNamespace):
        return type(item), plain(vars(item))
    if isinstance(item, dict):
        return type(item), [(plain(key), plain(each)) for key, each in item.items()]
    if isinstance(item, list | tuple | collections.deque):
        return type(item), [plain(each) for each in item]
    return type(item), repr(item)


@pytest.mark.parametrize("seed", range(40))
def test_random_objects(ways, seed):
    chance = random.Random(seed)
    item = random_value(chance, chance.choice([1, 10, 300, 2000]))
    for way in ways:
        assert plain(way(item)) == plain(item)


def test_fitted_models(ways):
    rows = np.random.default_rng(0).normal(size=(200, 5))
    labels = (rows[:, 0] > 0).astype(int)
    texts = [f"word{n % 7} word{n % 11}" for n in range(200)]
    for model, inputs in [
        (ensemble.RandomForestClassifier(100, random_state=0), rows),
        (ensemble.GradientBoostingClassifier(random_state=0), rows),
        (
            pipeline.make_pipeline(
                feature_extraction.text.TfidfVectorizer(), linear_model.LogisticRegression()
            ),
            texts,
        ),
    ]:
        expected = model.fit(inputs, labels).predict_proba(inputs)
        for way in ways:
            assert (way(model).predict_proba(inputs) == expected).all()


def test_torch_modules(ways):
    torch.manual_seed(0)
    module, given = torch.nn.Sequential(*(torch.nn.Linear(4, 4) for _ in range(200))), torch.ones(4)
    for way in ways:
        assert torch.equal(way(module)(given), module(given))
        assert all(map(torch.equal, way(module.state_dict()).values(), module.state_dict().values()))


def test_frames_and_sparse_matrices(ways):
    columns = {
        f"c{n}": pd.array(range(30), dtype=["Int64", "float32", "category", "string"][n % 4])
        for n in range(400)
    }
    frame = pd.DataFrame(columns, index=pd.date_range("2024-01-01", periods=30, tz="Europe/Paris"))
    matrices = [scipy.sparse.random(20, 20, 0.1, "csr", random_state=n) for n in range(200)]
    for way in ways:
        pd.testing.assert_frame_equal(way(frame), frame)
        assert all((a != b).nnz == 0 for a, b in zip(way(matrices), matrices, strict=True))


def test_many_refs_inside_an_object(ways):
    holder = types.SimpleNamespace(refs=[troupe.put(n) for n in range(3000)])
    for way in ways:
        assert troupe.get(way(holder).refs) == list(range(3000))


def test_deep_and_shared_structures(ways):
    deep = shared = []
    for _ in range(300):
        deep = [deep]
    for _ in range(60):
        shared = [shared, shared]
    for way in ways:
        assert way(deep) == deep
        came = way(shared)
        assert came[0] is came[1]
