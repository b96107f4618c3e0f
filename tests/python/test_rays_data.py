"""Datasets under the names and arguments that Ray has."""

import math
import os
import pickle
import statistics

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.fs
import pyarrow.parquet as pq
import pytest

import troupe
from troupe import data
from troupe.data.aggregate import AbsMax, AsList, Count, CountDistinct, Quantile, Sum, Unique
from troupe.data.block import BlockAccessor, BlockMetadata
from troupe.data.datasource import Partitioning, PathPartitionFilter
from troupe.util.scheduling_strategies import PlacementGroupSchedulingStrategy

pytestmark = pytest.mark.usefixtures("node")


@pytest.fixture
def context():
    before = data.DataContext.get_current()
    data.DataContext._set_current(before.copy())
    yield data.DataContext.get_current()
    data.DataContext._set_current(before)


def column(rows, name="id"):
    return [row[name] for row in rows.iter_rows()]


def blocks(rows):
    return [batch["id"].tolist() for batch in rows.iter_batches(batch_size=None)]


def saved(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return str(path)


def test_a_dataset_keeps_its_sources_context_and_maps_see_it(context):
    context.set_config("colour", "red")
    rows = data.range(1)
    context.set_config("colour", "blue")
    seen = rows.map(lambda row: {"colour": data.DataContext.get_current().get_config("colour")})
    assert column(seen, "colour") == ["red"]


@pytest.mark.parametrize(("allowed", "is_enough"), [(0, False), (1, False), (2, True), (-1, True)])
def test_each_run_may_leave_out_so_many_blocks(context, allowed, is_enough):
    context.max_errored_blocks = allowed
    rows = data.range(8, override_num_blocks=4).map(lambda row: {"id": row["id"] + 0 // (row["id"] % 4)})
    if is_enough:
        assert [column(rows), column(rows), rows.count()] == [[2, 3, 6, 7], [2, 3, 6, 7], 4]
    else:
        with pytest.raises(ZeroDivisionError):
            rows.take_all()


def test_maps_are_retried_for_the_errors_that_are_named(context):
    class Flaky:
        calls = 0

        def __call__(self, batch):
            self.calls += 1
            if self.calls < 3:
                raise OSError("busy")
            return {"id": [self.calls]}

    def attempt(**options):
        return column(data.range(1).map_batches(Flaky, concurrency=1, **options))

    assert attempt(retry_exceptions=[OSError]) == [3]
    context.actor_task_retry_on_errors = [KeyError]
    context.retried_map_errors, context.max_map_retries = ["bu.y"], 1
    with pytest.raises(OSError, match="busy"):
        attempt()
    context.max_map_retries = 2
    assert attempt() == [3]
    context.max_map_retries, context.actor_task_retry_on_errors = 0, [OSError]
    assert attempt() == [3]


def test_limits_of_the_context_reach_the_run(context, tmp_path):
    context.execution_options.resource_limits = data.ExecutionResources(object_store_memory=3 << 20)
    context.target_max_block_size = 100
    rows = data.read_text(saved(tmp_path / "a.txt", "line\n" * 100)).materialize()
    assert rows.num_blocks() > 3
    rows = data.range(3).map(lambda row: row)
    rows.take_all()
    assert "budget of 3 MiB" in rows.stats()
    context.checkpoint_config = object()
    with pytest.raises(ValueError, match="checkpoint_config"):
        data.range(1)


def test_nulls_and_degrees_of_freedom():
    pairs = [("a", 1), ("a", None), ("a", 4), ("b", 2), ("b", 6), ("c", 5), ("d", None)]
    rows = data.from_items([{"key": key, "x": x} for key, x in pairs], override_num_blocks=3)
    groups = rows.groupby("key")
    assert column(groups.sum("x"), "sum(x)") == [5, 8, 5, None]
    assert column(groups.sum("x", ignore_nulls=False), "sum(x)") == [None, 8, 5, None]
    assert column(groups.std("x", ddof=0), "std(x)") == pytest.approx([1.5, 2, 0, None])
    assert math.isnan(column(groups.std("x"), "std(x)")[2])
    assert rows.std("x", ddof=0) == pytest.approx(statistics.pstdev([1, 4, 2, 6, 5]))
    assert (rows.max("x", ignore_nulls=False), rows.max("key", ignore_nulls=False)) == (None, "d")
    assert rows.aggregate(Count("x"), Count("x", ignore_nulls=True)) == {"count(x)": 7, "count(x)_2": 5}
    assert rows.unique("x", ignore_nulls=True) == [1, 2, 4, 5, 6]


def test_aggregates_of_all_cells():
    rows = data.from_items([3, -9, None, 3, 1], override_num_blocks=3)
    kinds = AbsMax, Quantile, Unique, CountDistinct, AsList, Sum
    assert list(rows.aggregate(*(kind("item") for kind in kinds)).values()) == [
        9,
        2.0,
        [3, -9, None, 1],
        3,
        [3, -9, None, 3, 1],
        -2,
    ]


def test_groups_are_frames_unless_they_have_tensors():
    def kind_of(group):
        return {"kind": [type(group).__name__]}

    assert column(data.range(1).groupby("id").map_groups(kind_of), "kind") == ["DataFrame"]
    images = data.from_items([{"id": 0, "image": np.zeros((2, 2))}])
    assert column(images.groupby("id").map_groups(kind_of), "kind") == ["dict"]
    firsts = (
        data.range(2).groupby("id").map_groups(lambda rows: {"id": [rows["id"][0]]}, batch_format="pyarrow")
    )
    assert column(firsts.sort("id")) == [0, 1]


def test_blocks_go_out_and_in_as_refs():
    rows = data.range(6, override_num_blocks=3)
    wanted = [[0, 1], [2, 3], [4, 5]]
    assert blocks(data.from_arrow_refs(rows.to_arrow_refs())) == wanted
    assert blocks(data.from_pandas_refs(rows.to_pandas_refs())) == wanted
    assert column(data.from_numpy_refs(rows.to_numpy_refs(column="id")), "data") == list(range(6))
    assert troupe.get(rows.to_numpy_refs()[1])["id"].tolist() == [2, 3]
    assert [each.num_rows() for each in rows.iter_internal_ref_bundles()] == [2, 2, 2]
    assert blocks(data.from_blocks([pa.table({"id": [0]}), pd.DataFrame({"id": [1, 2]})])) == [[0], [1, 2]]
    with pytest.raises(TypeError, match="a ref"):
        data.from_pandas_refs(pd.DataFrame())


def test_the_shape_of_blocks():
    rows = data.range(10)
    assert list(map(len, blocks(rows.repartition(target_num_rows_per_block=4, strict=True)))) == [4, 4, 2]
    assert blocks(rows.sort("id", descending=True, boundaries=[3])) == [[9, 8, 7, 6, 5, 4, 3], [2, 1, 0]]
    even = rows.repartition(5)
    mixed = blocks(even.randomize_block_order(seed=1))
    assert mixed != sorted(mixed) == blocks(even)
    by_key = blocks(rows.map(lambda row: {"id": row["id"] % 3}).repartition(2, keys=["id"]))
    assert sum(map(len, by_key)) == 10
    assert sum(len(set(each)) for each in by_key) == 3
    assert [each.count() for each in rows.split_proportionately([0.2, 0.5])] == [2, 5, 3]
    assert rows.size_bytes() == 80


def test_a_schema_has_pyarrows_types():
    schema = data.from_items([{"id": 1, "tags": ["a"], "pair": (1, "b")}]).schema()
    assert list(schema.types) == [pa.int64(), pa.list_(pa.string()), object]
    assert pickle.loads(pickle.dumps(schema)) == schema
    assert data.range(1).schema() == data.Schema(pa.schema({"id": pa.int64()}))
    assert data.range(1).map(lambda row: row).schema(fetch_if_missing=False) is None


def test_a_map_has_its_environment():
    def variable(row):
        return {"id": os.environ.get("SHADE")}

    environment = {"env_vars": {"SHADE": "dark"}}
    rows = data.range(1)
    assert column(rows.map(variable, runtime_env=environment)) == ["dark"]
    assert column(rows.map(variable, ray_remote_args_fn=lambda: {"runtime_env": environment})) == ["dark"]
    assert column(rows.map(variable)) == [None]


def test_a_map_runs_in_a_placement_group_and_skips_rows_there():
    class Inside:
        def __call__(self, row):
            return {
                "id": 2 // row["id"],
                "pair": (1, "a"),
                "in": troupe.util.get_current_placement_group() is not None,
            }

    group = troupe.util.placement_group([{"CPU": 1}])
    try:
        strategy = PlacementGroupSchedulingStrategy(group)
        rows = data.range(2).map(Inside, scheduling_strategy=strategy, on_error="skip")
        assert rows.take_all() == [{"id": 2, "pair": (1, "a"), "in": True}]
    finally:
        troupe.util.remove_placement_group(group)


def test_files_are_named_chosen_and_typed_together(tmp_path):
    first = saved(tmp_path / "year=1/a.csv", "code,n\n7,1\n")
    second = saved(tmp_path / "year=2/b.csv", "code,n\nx,2\n")
    saved(tmp_path / "_log", "no table")
    assert data.read_csv(tmp_path, include_paths=True).take_all() == [
        {"code": "7", "n": 1, "year": "1", "path": first},
        {"code": "x", "n": 2, "year": "2", "path": second},
    ]
    assert data.read_csv(tmp_path).input_files() == [first, second]
    assert data.read_csv(tmp_path, partitioning=None).columns() == ["code", "n"]
    own = saved(tmp_path / "_own/year=3/c.csv", "n,year\n3,three\n")
    assert data.read_csv(own, partitioning=None).take_all() == [{"n": 3, "year": "three"}]
    typed = Partitioning("hive", field_types={"year": int})
    assert column(data.read_csv(tmp_path, partitioning=typed), "year") == [1, 2]
    late = PathPartitionFilter.of(lambda found: found["year"] == "2")
    assert column(data.read_csv(tmp_path, partition_filter=late), "n") == [2]
    assert column(data.read_csv([tmp_path / "gone", first], ignore_missing_paths=True), "n") == [1]
    by_folder = Partitioning("dir", base_dir=str(tmp_path), field_names=["folder"])
    for read in (data.read_text, data.read_binary_files):
        assert read(tmp_path, partitioning=by_folder).unique("folder") == ["year=1", "year=2"]


def test_files_are_shuffled_by_a_seed(tmp_path):
    for number in range(8):
        saved(tmp_path / f"{number}.txt", f"{number}\n")
    orders = [column(data.read_text(tmp_path, shuffle=data.FileShuffleConfig(3)), "text") for _ in range(2)]
    assert orders[0] == orders[1] != sorted(orders[0]) == list("01234567")


def test_options_that_would_change_rows_work_or_are_refused(tmp_path):
    file = saved(tmp_path / "a.csv", "a|b;c\n1|2;3\n")
    rows = data.read_csv(
        file, parse_options=pyarrow.csv.ParseOptions(delimiter="|"), filesystem=pyarrow.fs.LocalFileSystem()
    )
    assert rows.take_all() == [{"a": 1, "b;c": "2;3"}]
    with pytest.raises(ValueError, match="quote_char"):
        data.read_csv(file, parse_options=pyarrow.csv.ParseOptions(quote_char="'"))
    with pytest.raises(ValueError, match="encoding"):
        data.read_text(file, encoding="latin-1")
    with pytest.raises(ValueError, match="give a URL"):
        data.read_csv(
            file, filesystem=pyarrow.fs.SubTreeFileSystem(str(tmp_path), pyarrow.fs.LocalFileSystem())
        )
    with pytest.raises(AttributeError, match="read_binary_files"):
        data.read_avro(file)
    with pytest.raises(AttributeError, match="troupe has no"):
        rows.to_spark()


@pytest.mark.parametrize(
    ("option", "sizes"), [("min_rows_per_file", [5, 5]), ("max_rows_per_file", [4, 4, 2])]
)
def test_writers_keep_to_the_rows_for_a_file(tmp_path, option, sizes):
    data.range(10, override_num_blocks=10).write_parquet(f"local://{tmp_path}", **{option: 4})
    assert [len(pq.read_table(each)) for each in sorted(tmp_path.iterdir())] == sizes


def test_tensors_of_pytorch_are_written_as_arrays(tmp_path):
    torch = pytest.importorskip("torch")
    rows = data.from_items([{"x": torch.arange(2), "other": object()}])
    rows.write_numpy(tmp_path / "x.npy", column="x")
    assert np.load(tmp_path / "x.npy").tolist() == [[0, 1]]


def test_images_are_decoded_and_resized(tmp_path):
    pillow = pytest.importorskip("PIL.Image")
    pillow.new("RGB", (4, 2), (1, 2, 3)).save(tmp_path / "a.png")
    pillow.new("L", (3, 3), 9).save(tmp_path / "b.png")
    saved(tmp_path / "notes.txt", "no image")
    assert [each.shape for each in column(data.read_images(tmp_path), "image")] == [(2, 4, 3), (3, 3)]
    batch = data.read_images(tmp_path, size=(5, 6), mode="RGB", include_paths=True).take_batch()
    assert batch["image"].shape == (2, 5, 6, 3)
    assert batch["image"][:, 0, 0].tolist() == [[1, 2, 3], [9, 9, 9]]
    assert batch["path"].tolist() == [str(tmp_path / "a.png"), str(tmp_path / "b.png")]
    saved(tmp_path / "c.png", "no image")
    with pytest.raises(ValueError, match=r"c\.png is no image"):
        data.read_images(tmp_path).take_all()


def test_a_source_and_a_sink_of_ones_own():
    class Squares(data.Datasource):
        def get_read_tasks(self, parallelism):
            return [
                data.ReadTask(lambda n=n: [pa.table({"id": [n * n]})], BlockMetadata())
                for n in range(parallelism)
            ]

    class Adding(data.Datasink):
        supports_distributed_writes = False

        def write(self, blocks, ctx):
            return sum(BlockAccessor.for_block(each).sum("id") for each in blocks)

        def on_write_complete(self, write_result):
            self.result = write_result

    sink = Adding()
    data.read_datasource(Squares(), override_num_blocks=4).write_datasink(sink)
    assert (sink.result.num_rows, sink.result.write_returns) == (4, [0, 1, 4, 9])


def test_lineage_is_for_plans_without_rows():
    rows = data.range(3).map(lambda row: {"id": -row["id"]})
    assert column(data.Dataset.deserialize_lineage(rows.serialize_lineage()).iterator()) == [0, -1, -2]
    with pytest.raises(ValueError, match="write it to files"):
        rows.union(data.from_items([1])).serialize_lineage()


def test_a_short_column_cannot_replace_the_only_one():
    with pytest.raises(ValueError, match="1 cells for 5 rows"):
        data.range(5, override_num_blocks=1).add_column("id", lambda _: [1], batch_format="numpy").take_all()


def test_no_rows_give_no_batch():
    with pytest.raises(ValueError, match="no rows"):
        data.range(0).take_batch()


def test_a_missing_column_is_a_key_error_however_late_it_shows():
    for rows in (data.range(3), data.range(3).map(lambda row: row)):
        with pytest.raises(KeyError, match="no column 'age'"):
            rows.select_columns("age").materialize()
