"""What goes into a call comes out the same, whether it is encoded plainly or pickled."""

import collections
import copy
import dataclasses
import datetime
import pickle
import random
import threading

import numpy as np
import pytest

import troupe

pytestmark = pytest.mark.usefixtures("node")

Point = collections.namedtuple("Point", "x y")


@dataclasses.dataclass
class Box:
    content: object


@troupe.remote
def echo(item):
    return item


def through_a_task(item):
    return troupe.get(echo.remote(item))


LEAVES = [
    *(None, True, 0, -(2**63), 2**63, 2**64, -(2**63) - 1, 1.5, float("inf"), 1j),
    *("", "naïve", "\ud800", "x" * 200_000, b"", b"\xff" * 2000, bytearray(b"ab")),
    *(
        np.float32(1.5),
        np.int8(-3),
        np.bool_(True),
        np.str_("a"),
        Point(1, 2),
        frozenset({1}),
        datetime.date(2020, 1, 2),
    ),
]


@pytest.mark.parametrize("item", LEAVES, ids=lambda item: ascii(item)[:20])
def test_a_leaf_keeps_its_type_and_value(item):
    back = through_a_task(item)
    assert (type(back), back) == (type(item), item)


def test_random_structures_come_back_the_same():
    draws = random.Random(0)

    def structure(depth):
        if depth == 0 or draws.random() < 0.3:
            return draws.choice([None, True, 7, 2**70, 0.5, "a", b"b", np.int16(3)])
        parts = [structure(depth - 1) for _ in range(draws.randrange(4))]
        return draws.choice([list, tuple, lambda parts: dict(enumerate(parts))])(parts)

    for _ in range(300):
        item = structure(4)
        assert repr(troupe.get(troupe.put(item))) == repr(item)


def test_aliases_cycles_and_depth_survive():
    shared, cycle, deep = [1], [], []
    cycle.append(cycle)
    for _ in range(150):
        deep = [deep]
    first, second = through_a_task([shared, shared])
    assert first is second
    back = through_a_task(cycle)
    assert back[0] is back
    assert through_a_task(deep) == deep


def test_a_tuple_that_is_repeated_exponentially_is_written_once():
    tower = ()
    for _ in range(60):
        tower = (tower, tower)
    left, right = through_a_task(tower)
    assert left is right


@pytest.mark.parametrize(
    "array",
    [
        np.arange(6, dtype=np.float16).reshape(2, 3),
        np.arange(300_000)[::2],
        np.asfortranarray(np.arange(6).reshape(2, 3)),
        np.arange(3, dtype=">i4"),
        np.zeros((0, 4), np.uint8),
        np.array(3.0),
        np.array(["a", "bc"]),
        np.array(["2020-01-01"], "datetime64[D]"),
    ],
    ids=lambda array: f"{array.dtype}{array.shape}",
)
def test_an_array_keeps_its_shape_and_dtype(array):
    back = through_a_task(array)
    assert (type(back), back.dtype.name, back.shape) == (np.ndarray, array.dtype.name, array.shape)
    assert np.array_equal(back, array)


def mapping_of(array):
    """The name of what is mapped at the array's address."""
    with open("/proc/self/maps") as maps:  # noqa: PTH123
        for line in maps:
            first, last = (int(each, 16) for each in line.split()[0].split("-"))
            if first <= array.ctypes.data < last:
                return line
    return None


def private_kib():
    with open("/proc/self/status") as status:  # noqa: PTH123
        return next(int(line.split()[1]) for line in status if line.startswith("RssAnon"))


@pytest.mark.parametrize(
    "wrap", [lambda array: [array], lambda array: [array, Box(0)]], ids=["plain", "pickled"]
)
def test_a_gigabyte_reaches_a_task_without_a_copy(wrap):
    @troupe.remote
    def look_at(items):
        return mapping_of(items[0]), items[0].flags.writeable, int(items[0].sum()), private_kib()

    mapping, is_writable, total, private = troupe.get(
        look_at.remote(troupe.put(wrap(np.ones(1 << 27, np.int64))))
    )
    assert "memfd:" in mapping
    assert (is_writable, total) == (False, 1 << 27)
    assert private < 200_000


def test_put_captures_its_value():
    array = np.zeros(100_000)
    stored = troupe.put(array)
    array[0] = 1
    assert troupe.get(stored)[0] == 0


@pytest.mark.parametrize("wrap", [list, Box], ids=["plain", "pickled"])
def test_a_ref_inside_a_value_keeps_its_object_alive(wrap):
    @troupe.remote
    def make():
        return wrap([troupe.put(np.arange(100_000))])

    back = troupe.get(make.remote())
    (inner,) = getattr(back, "content", back)
    assert troupe.get(inner)[-1] == 99_999


def test_a_ref_is_a_key_and_cannot_be_saved():
    ref = troupe.put(1)
    assert {ref: "found"}[through_a_task([ref])[0]] == "found"
    assert copy.deepcopy(ref) == ref != troupe.put(1)
    with pytest.raises(TypeError, match="cannot be saved"):
        pickle.dumps(ref)


def test_what_cannot_be_pickled_is_named():
    lock = threading.Lock()

    @troupe.remote
    def guarded():
        return lock.locked()

    with pytest.raises(
        TypeError, match=r"guarded cannot be pickled: it holds a _thread.lock, in the variable 'lock'"
    ):
        guarded.remote()
    with pytest.raises(TypeError, match=r"argument 1 of echo .* in the entry 'a' → the attribute 'content'"):
        echo.remote({"a": Box(lock)})
    with pytest.raises(TypeError, match=r"the result of lambda cannot be pickled: it is a _thread.lock"):
        troupe.get(troupe.remote(lambda: threading.Lock()).remote())
