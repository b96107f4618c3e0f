"""Users' functions on real tables: types, bad rows, pools, and aggregates of their own."""

import asyncio
import datetime as dt
import math
import os
import statistics
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import troupe
from troupe import data
from troupe.data.aggregate import AggregateFn, AggregateFnV2, Max
from troupe.data.expressions import call, col, lit

pytestmark = pytest.mark.usefixtures("node")


def column(rows, name):
    return [row[name] for row in rows.iter_rows()]


@pytest.mark.parametrize("form", ["numpy", "pandas"])
def test_nan_and_null_stay_apart_and_large_ids_exact(form):
    table = pa.table({"x": [1.0, None, math.nan, 4.0], "id": [2**60 + 1, None, 3, 4]})
    rows = data.from_arrow(table).map_batches(
        lambda batch: {"x": batch["x"][:3] * 2, "id": batch["id"][:3]}, batch_format=form
    )
    assert str(rows.take_all()) == str(
        [{"x": 2.0, "id": 2**60 + 1}, {"x": None, "id": None}, {"x": math.nan, "id": 3}]
    )


def test_a_null_reaches_a_new_column():
    rows = data.from_items([{"x": 1}, {"x": None}]).map_batches(lambda batch: {"y": batch["x"] + 0.5})
    assert column(rows, "y") == [1.5, None]


def test_a_type_changes_where_the_function_changes_it():
    table = pa.table(
        {"n": pa.array([1, 100], pa.int8()), "name": ["a", "b"], "x": pa.array([0.5, 1], pa.float32())}
    )
    rows = data.from_arrow(table)
    assert rows.map(lambda row: row).schema().types == ["int8", "string", "float32"]
    assert rows.map(lambda row: {"n": row["n"] * 2, "x": row["x"] / 3}).materialize().schema().types == [
        "int64",
        "float64",
    ]
    changed = rows.map_batches(
        lambda frame: frame.astype({"n": "int32", "name": "category"}), batch_format="pandas"
    )
    assert changed.schema().types == ["int32", "dictionary<string>", "float32"]


def test_blocks_are_unified_without_loss_or_refused():
    def both(first, second):
        return data.from_items([{"x": first}]).union(data.from_items([{"x": second}])).repartition(1)

    assert column(both(Decimal("1.5"), Decimal("100.25")), "x") == [Decimal("1.5"), Decimal("100.25")]
    assert column(both({"a": 1}, {"b": "x"}), "x") == [{"a": 1, "b": None}, {"a": None, "b": "x"}]
    with pytest.raises(ValueError, match=r"column 'x' holds int64 .* float64"):
        both(2**60 + 1, 0.5).take_all()
    for first, second in (
        ("a", b"a"),
        (True, 1),
        (dt.datetime(2024, 1, 1), dt.datetime(2024, 1, 1, tzinfo=dt.UTC)),
    ):
        with pytest.raises(ValueError, match=r"column 'x' holds \S+ in some rows and .* in others"):
            both(first, second).take_all()


def test_cells_of_no_one_type_stay_as_they_are():
    cells = [[2**60 + 1, 0.5], (1, 2), {1: "a"}, [dt.date(2024, 1, 1), dt.datetime(2024, 1, 1, 5)]]
    for cell in cells:
        assert repr(column(data.from_items([{"x": cell}]).map(lambda row: row), "x")) == repr([cell])


def test_an_error_names_the_function_and_the_row():
    class Invert:
        def __call__(self, row):
            return {"y": 1 / (row["id"] - 7)}

    with pytest.raises(ZeroDivisionError, match=r'Invert, at the row \{"id":7\}'):
        data.range(20).map(Invert).take_all()


@pytest.mark.parametrize("by_batches", [False, True])
def test_bad_rows_are_skipped_or_set_aside(tmp_path, capfd, by_batches):
    def parse(given):
        return {"n": [int(each) for each in given["text"]] if by_batches else int(given["text"])}

    rows = data.from_items([{"text": each} for each in ["1", "x", "3", "4", "", "6"]]).repartition(2)
    apply = rows.map_batches if by_batches else rows.map
    assert (apply(parse, on_error="skip").count(), column(apply(parse, on_error="skip").limit(2), "n")) == (
        4,
        [1, 3],
    )
    assert column(apply(parse, errors_to=tmp_path), "n") == [1, 3, 4, 6]
    bad = data.read_parquet(tmp_path).sort("text").take_all()
    assert [(row["text"], row["error"].partition(":")[0]) for row in bad] == [
        ("", "ValueError"),
        ("x", "ValueError"),
    ]
    assert "parse skipped 2 rows" in capfd.readouterr().err


def test_a_pool_grows_within_its_bounds_and_finalises_its_instances(tmp_path):
    class Worker:
        def __init__(self):
            self.own = self  # Only the collector frees it.

        def __call__(self, batch):
            return {"pid": [os.getpid()], "threads": [os.environ["OMP_NUM_THREADS"]]}

        def __del__(self):
            (tmp_path / str(os.getpid())).touch()

    rows = data.range(12).repartition(12).map_batches(Worker, concurrency=(1, 3)).take_all()
    assert len({row["pid"] for row in rows}) == 3
    assert {row["threads"] for row in rows} == {"1"}
    assert {int(each.name) for each in tmp_path.iterdir()} == {row["pid"] for row in rows}
    assert (
        len(
            data.range(1)
            .map_batches(Worker, compute=data.ActorPoolStrategy(min_size=1, max_size=3))
            .take_all()
        )
        == 1
    )


def test_a_pool_grows_only_into_the_room_that_there_is():
    rows = data.range(8192).map_batches(lambda batch: {"pid": [os.getpid()]}, concurrency=(1, 5), num_cpus=1)
    assert len(set(column(rows, "pid"))) == 2


@pytest.mark.parametrize("by_batches", [False, True])
def test_an_async_class_works_on_several_at_once(by_batches):
    class Meeting:
        """No call ends before four have begun."""

        def __init__(self):
            self.barrier = asyncio.Barrier(4)

        async def __call__(self, given):
            await asyncio.wait_for(self.barrier.wait(), 60)
            return given

    rows = data.range(8)
    met = (
        rows.map_batches(Meeting, batch_size=2, concurrency=1)
        if by_batches
        else rows.map(Meeting, concurrency=1)
    )
    assert column(met, "id") == list(range(8))


def test_a_ref_stands_for_its_value_among_the_arguments():
    class Shift:
        def __init__(self, by):
            self.by = by

        def __call__(self, batch, times):
            return {"id": batch["id"] * times + self.by}

    ten = troupe.put(10)
    assert column(
        data.range(2).map_batches(Shift, fn_constructor_args=[ten], fn_kwargs={"times": ten}), "id"
    ) == [10, 20]


def test_each_loop_over_a_loader_starts_again():
    loader, rows = data.range(8).iter_batches(batch_size=2), data.range(3).iter_rows()
    assert [next(iter(loader))["id"].tolist() for _ in range(2)] == [[0, 1], [0, 1]]
    assert len(list(rows)) == len(list(rows)) == 3


def test_an_unseeded_split_shuffles_anew_and_a_seeded_one_does_not():
    def readings(seed):
        shards = data.range(200).random_shuffle(seed=seed).streaming_split(2)
        return [[row["id"] for shard in shards for row in shard.iter_rows()] for _ in range(2)]

    first, second = readings(None)
    assert first != second
    assert sorted(first) == sorted(second) == list(range(200))
    assert readings(1)[0] == readings(1)[1]


def test_aggregates_of_the_users_own():
    class Median(AggregateFnV2):
        def __init__(self, on):
            super().__init__(f"median({on})", list, on=on, ignore_nulls=True)

        def aggregate_block(self, block):
            return pc.drop_null(block[self.get_target_column()]).to_pylist()

        def combine(self, current_accumulator, new):
            return current_accumulator + new

        def finalize(self, accumulator):
            return statistics.median(accumulator)

    joined = AggregateFn(
        lambda key: "", lambda a, b: a + b, "ids", accumulate_row=lambda text, row: text + str(row["id"])
    )
    rows = data.range(7).repartition(3).with_column("odd", col("id") % 2)
    assert rows.groupby("odd").aggregate(Median("id"), joined, Max("id")).take_all() == [
        {"odd": 0, "median(id)": 3, "ids": "0246", "max(id)": 6},
        {"odd": 1, "median(id)": 3, "ids": "135", "max(id)": 5},
    ]


def test_each_group_comes_whole_to_its_function():
    rows = data.range(1000).repartition(7).with_column("key", col("id") % 3)
    sizes = rows.groupby("key").map_groups(
        lambda frame: pd.DataFrame({"size": [len(frame)]}), batch_format="pandas"
    )
    assert column(sizes, "size") == [334, 333, 333]


def test_expressions_compute_as_python_does():
    rows = data.from_items([{"a": a, "name": name} for a, name in ((7, "Ann"), (-7, "bob"), (None, None))])

    def values(expression):
        return column(rows.with_column("x", expression), "x")

    assert [values(each) for each in (col("a") / 2, col("a") // 2, col("a") % 4)] == [
        [3.5, -3.5, None],
        [3, -4, None],
        [3, 1, None],
    ]
    assert values(col("name").str.lower() + "!") == ["ann!", "bob!", None]
    assert values(call("if_else", col("a").is_in([7]), lit("yes"), "no")) == ["yes", "no", "no"]
    assert column(rows.filter(expr="-10 < a < 0 or name is None"), "a") == [-7, None]
    with pytest.raises(ValueError, match="overflow"):
        values(col("a") * 2**62)
    with pytest.raises(ValueError, match="no column 'b'"):
        rows.filter(expr=col("b") > 1)


def test_a_sample_follows_its_fraction_and_seed():
    sample = data.range(10_000).random_sample(0.2, seed=1)
    assert column(sample, "id") == column(sample, "id") != column(data.range(10_000).random_sample(0.2), "id")
    assert sample.count() == pytest.approx(2000, abs=160)


def test_means_are_exact_and_sums_never_wrap():
    assert data.from_numpy(np.random.default_rng(0).permutation(100)).mean("data") == 49.5
    assert data.from_items([2**62, 2**62, -(2**62)]).sum("item") == 2**62
    with pytest.raises(ValueError, match="does not fit"):
        data.from_items([2**62] * 3).repartition(3).sum("item")


def test_a_suffix_goes_on_a_name_that_only_some_blocks_have():
    left = data.from_items([{"k": 1, "price": 5}]).union(data.from_items([{"k": 2}]))
    right = data.from_items([{"k": 1, "price": 10}, {"k": 2, "price": 20}])
    assert left.join(right, "left_outer", on=("k",), right_suffix="_r").sort("k").take_all() == [
        {"k": 1, "price": 5, "price_r": 10},
        {"k": 2, "price": None, "price_r": 20},
    ]


@pytest.mark.parametrize(
    "encode", [lambda texts: pa.array(texts.to_pylist(), pa.string_view()), pa.Array.dictionary_encode]
)
def test_a_block_does_not_carry_the_text_of_the_others(encode):
    table = pa.table({"text": encode(pa.array([f"{n:0100}" for n in range(20_000)]))})
    blocks = data.from_arrow(table).repartition(10).materialize()
    sizes = blocks.map_batches(
        lambda rows: {"bytes": [rows.get_total_buffer_size()]}, batch_size=None, batch_format="pyarrow"
    )
    assert sum(column(sizes, "bytes")) < 2 * table.get_total_buffer_size()
    assert column(blocks, "text") == table["text"].to_pylist()


def test_the_index_of_pandas_is_heeded():
    frame = pd.DataFrame({"k": ["b", "a", "b", "a"], "v": [1, 2, 3, 4]})
    rows = data.from_pandas(frame)
    assert column(rows.add_column("z", lambda each: each.sort_values("k").v * 10), "z") == [10, 20, 30, 40]
    assert data.from_pandas(frame.groupby("k").sum()).take_all() == [{"k": "a", "v": 6}, {"k": "b", "v": 4}]
    binned = rows.map_batches(lambda each: each.assign(bin=pd.cut(each.v, [0, 2, 4])), batch_format="pandas")
    assert column(binned, "bin") == list(pd.cut(frame.v, [0, 2, 4]))
