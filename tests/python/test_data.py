import datetime
import gzip
import io
import itertools

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch

import troupe
from troupe import data

pytestmark = pytest.mark.usefixtures("node")

ROWS = [
    {"n": 2**60 + 1, "x": 0.5, "ok": True, "name": "é", "tags": ["a", "b"], "day": datetime.date(2020, 1, 2)},
    {"n": None, "x": None, "ok": None, "name": None, "tags": None, "day": None},
    {"n": -3, "x": 2.0, "ok": False, "name": "", "tags": [], "day": datetime.date(2021, 3, 4)},
]


def ids(rows):
    return [row["id"] for row in rows.iter_rows()]


def test_rows_keep_their_values_through_maps():
    assert data.from_items(ROWS).repartition(3).map(lambda row: row).take_all() == ROWS


@pytest.mark.parametrize(
    "cells",
    [[None, None, 1, 2], [1, 2, 0.5, 1.5], [[], [], [1.5], None], [None, None, "a", "b"], [1, 2, {3}, "4"]],
    ids=str,
)
def test_a_columns_type_does_not_depend_on_the_blocks(cells):
    rows = data.range(4, override_num_blocks=2).map(lambda row: {"cell": cells[row["id"]]})
    assert [row["cell"] for row in rows.take_all()] == cells


def test_blocks_of_different_types_sort_together():
    rows = data.range(40, override_num_blocks=4).map(
        lambda row: {"id": row["id"] if row["id"] < 20 else 39.5 - row["id"]}
    )
    assert ids(rows.sort("id")) == [each / 2 for each in range(40)]


def test_arrays_of_several_shapes_become_objects():
    rows = data.range(3, override_num_blocks=3).map(lambda row: {"a": np.ones(row["id"] + 1)})
    assert [each.shape for each in rows.take_batch()["a"]] == [(1,), (2,), (3,)]


def test_text_beside_numbers_is_an_error_that_shows_both():
    rows = data.range(2, override_num_blocks=2).map(lambda row: {"cell": "a" if row["id"] else 1})
    with pytest.raises(ValueError, match="column 'cell' holds int64 in some rows and string in others"):
        rows.take_all()


@pytest.mark.parametrize(("name", "kind"), [("numpy", dict), ("pandas", pd.DataFrame), ("pyarrow", pa.Table)])
def test_each_format_goes_in_and_out(name, kind):
    def check(batch):
        assert isinstance(batch, kind)
        return batch

    table = {"id": np.arange(5), "name": np.array(list("abcde")), "grid": np.ones((5, 2, 3), np.float32)}
    rows = data.from_numpy(table).map_batches(check, batch_format=name, batch_size=2)
    assert isinstance(next(rows.iter_batches(batch_format=name)), kind)
    for column, values in rows.take_batch().items():
        assert np.array_equal(values, table[column])


def test_a_block_of_one_row_keeps_its_array():
    rows = data.range(3).repartition(3).map(lambda row: {"x": np.arange(6).reshape(2, 3).T * row["id"]})
    assert np.array_equal(rows.take_batch()["x"], [np.arange(6).reshape(2, 3).T * i for i in range(3)])


def test_a_map_may_write_to_its_batch_but_not_to_the_source():
    def increment(batch):
        batch["id"] += 1
        return batch

    stored = data.range(100_000).materialize()
    assert [stored.map_batches(increment).sum("id") for _ in range(2)] == [sum(range(100_001))] * 2


def test_a_class_is_constructed_once_for_each_actor():
    class Shift:
        def __init__(self, by):
            self.by, self.calls = by, 0

        def __call__(self, batch):
            self.calls += 1
            return {"id": batch["id"] + self.by, "calls": np.full(len(batch["id"]), self.calls)}

    rows = (
        data.range(8, override_num_blocks=4)
        .map_batches(Shift, concurrency=1, fn_constructor_args=[10])
        .materialize()
    )
    assert ids(rows) == list(range(10, 18))
    assert rows.max("calls") == 4


def test_an_error_in_a_map_keeps_its_type():
    with pytest.raises(KeyError, match="missing"):
        data.range(3).map(lambda row: row["missing"]).take_all()


def test_relational_operators():
    rows = data.range(10).add_column("odd", lambda frame: frame["id"] % 2).filter(lambda row: row["id"] > 1)
    assert rows.groupby("odd").mean("id").take_all() == [{"odd": 0, "mean(id)": 5}, {"odd": 1, "mean(id)": 6}]
    assert ids(rows.sort(["odd", "id"], descending=[True, False]).limit(5)) == [3, 5, 7, 9, 2]
    assert rows.drop_columns("odd").zip(data.range(8)).rename_columns({"id_1": "n"}).take(1) == [
        {"id": 2, "n": 0}
    ]
    assert ids(data.range(2).union(data.range(1)).flat_map(lambda row: [row, row])) == [0, 0, 1, 1, 0, 0]
    assert [ids(part) for part in data.range(7).split(3)] == [[0, 1, 2], [3, 4], [5, 6]]
    assert rows.schema() == (["id", "odd"], ["int64", "int64"])


def test_a_pipeline_shuffles_each_epoch_and_resumes():
    pipe = (
        data.range(100, parallelism=5)
        .window(blocks_per_window=2)
        .repeat(2)
        .random_shuffle_each_window(seed=1)
    )
    assert repr(pipe) == "DatasetPipeline(num_windows=6, num_stages=2)"
    first, second = (ids(epoch) for epoch in pipe.iter_epochs())
    assert first != second
    assert sorted(first) == sorted(second) == list(range(100))
    batches = pipe.iter_torch_batches(batch_size=30, dtypes=torch.float32)
    assert next(batches)["id"].dtype == torch.float32
    assert next(pipe.iter_batches(batch_size=30, position=batches.position()))["id"].tolist() == first[30:60]
    assert [each.count() for each in pipe.iter_datasets()] == [40, 40, 20] * 2


def test_an_endless_iterable_is_read_lazily():
    pipe = data.DatasetPipeline.from_iterable(
        lambda n=n: data.from_numpy(np.full(2, n)) for n in itertools.count()
    )
    batches = pipe.iter_batches(batch_size=3, prefetch_batches=2)
    assert [next(batches)["data"].tolist() for _ in range(2)] == [[0, 0, 1], [1, 2, 2]]
    with pytest.raises(ZeroDivisionError):
        data.DatasetPipeline.from_iterable([lambda: 1 / 0]).take_all()


def test_datasets_and_shards_travel_to_tasks():
    read = troupe.remote(ids)
    rows = data.range(50, override_num_blocks=6).map(lambda row: row)
    assert troupe.get(read.remote(rows)) == list(range(50))
    parts = troupe.get([read.remote(each) for each in rows.streaming_split(2, equal=True)])
    assert [len(each) for each in parts] == [25, 25]
    assert sorted(parts[0] + parts[1]) == list(range(50))


def test_parquet_goes_in_and_out(tmp_path):
    pq.write_table(pa.Table.from_pylist(ROWS), tmp_path / "in.parquet", row_group_size=1)
    rows = data.read_parquet(tmp_path / "in.parquet")
    assert (rows.num_blocks(), rows.take_all()) == (3, ROWS)
    rows.write_parquet(tmp_path / "out")
    assert pq.read_table(tmp_path / "out").to_pylist() == ROWS
    (tmp_path / "bad.parquet").write_text("id\n1\n")
    with pytest.raises(ValueError, match=r"bad\.parquet"):
        data.read_parquet(tmp_path / "bad.parquet")


def test_the_other_files_go_in_and_out(tmp_path):
    rows = data.from_items([{"id": 1, "name": "a;b"}, {"id": 2, "name": None}])
    rows.write_csv(tmp_path / "csv", separator=";")
    rows.write_json(tmp_path / "rows.jsonl")
    rows.write_numpy(tmp_path / "ids.npy", column="id")
    assert (
        data.read_csv(tmp_path / "csv").take_all()
        == data.read_json(tmp_path / "rows.jsonl").take_all()
        == rows.take_all()
    )
    assert data.read_numpy(tmp_path / "ids.npy").take_batch()["data"].tolist() == [1, 2]
    assert data.read_binary_files(tmp_path / "ids.npy").take_all() == [
        {"bytes": (tmp_path / "ids.npy").read_bytes()}
    ]


def test_a_misspelt_option_leaves_no_folder(tmp_path):
    with pytest.raises(ValueError, match="seperator"):
        data.range(1).write_csv(tmp_path / "out", seperator=";")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("form", ["numpy", "pandas"])
def test_nulls_and_large_integers_survive_a_map(node, form):
    rows = [{"id": 2**53 + 1, "x": 1}, {"id": None, "x": None}]

    def double_x(batch):
        batch["x"] = batch["x"] * 2
        return batch

    mapped = data.from_items(rows).map_batches(double_x, batch_format=form)
    assert mapped.take_all() == [{"id": 2**53 + 1, "x": 2.0}, {"id": None, "x": None}]
    assert mapped.sum("x") == 2


def test_a_second_loop_reads_the_batches_again(node):
    batches = data.range(4).iter_batches(batch_size=2)
    assert [len(list(batches)) for _ in range(2)] == [2, 2]


def test_csv_options_may_be_spelt_as_for_pandas(node, tmp_path):
    (tmp_path / "t.csv").write_text("a,b\n1,2\n")
    assert data.read_csv(tmp_path / "t.csv", header=None).count() == 2
    assert data.read_csv(tmp_path / "t.csv", types={"a": str, "b": float}).take_all() == [
        {"a": "1", "b": 2.0}
    ]


@pytest.mark.parametrize("buffer", [None, 20])
def test_a_position_is_refused_if_a_function_now_keeps_other_rows(buffer):
    def batches(keep, change, position=None):
        rows = troupe.data.range(300, override_num_blocks=3).filter(keep).map(change)
        return rows.iter_batches(batch_size=10, local_shuffle_buffer_size=buffer, position=position)

    def even(row):
        return row["id"] % 2 == 0

    first = batches(even, lambda row: row)
    for _ in range(7):
        next(first)
    saved, wanted = first.position(), next(first)["id"].tolist()
    assert next(batches(even, lambda row: {"id": -row["id"]}, saved))["id"].tolist() == [
        -each for each in wanted
    ]
    with pytest.raises(troupe.exceptions.InputError, match="rows have changed"):
        next(batches(lambda row: row["id"] % 3 > 0, lambda row: row, saved))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("shape", [(5,), (10**17,), (2, 10**8), (2, 10**16)])
def test_an_array_is_not_counted_by_a_header_that_declares_more_than_the_file_holds(tmp_path, pack, shape):
    saved = io.BytesIO()
    np.lib.format.write_array_header_1_0(saved, {"descr": "<f4", "fortran_order": False, "shape": shape})
    (tmp_path / "cut.npy").write_bytes(pack(saved.getvalue() + bytes(16)))
    with pytest.raises(ValueError, match=r"cut\.npy.*(truncated|2 GiB)"):
        data.read_numpy(tmp_path / "cut.npy").count()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (70_000, 3)])
def test_an_array_reads_as_numpy_saved_it(tmp_path, pack, shape):
    array, saved = np.random.default_rng(0).random(shape), io.BytesIO()
    np.save(saved, array)
    (tmp_path / "whole.npy").write_bytes(pack(saved.getvalue()))
    rows = data.read_numpy(tmp_path / "whole.npy")
    assert rows.count() == len(array)
    assert [row["data"].tolist() for row in rows.take_all()] == array.tolist()
