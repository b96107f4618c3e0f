"""Random tables go through random plans, and equal plain pyarrow's result in values and types."""

import os
import random

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import troupe
from harness import Machine
from random_tables import random_table
from troupe import data
from troupe.data.aggregate import Count, Max, Min, Sum
from troupe.data.expressions import col

FORMATS = ["numpy", "pandas", "pyarrow", "rows"]
JOINS = [
    "inner",
    "left_outer",
    "right_outer",
    "full_outer",
    "left_semi",
    "right_semi",
    "left_anti",
    "right_anti",
]
SEEDS = range(int(os.environ.get("TROUPE_RANDOM_PLANS", "40")))


@pytest.fixture(scope="module", params=[1, 3], ids="{} nodes".format)
def nodes(request, tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("cluster"))
    machine.troupe("start", "--nodes", str(request.param), "--cpus", "2" if request.param == 1 else "1")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TROUPE_HOME", str(machine.home))
        with troupe.init(address="auto"):
            yield
    machine.close()


def plain(column):
    """pyarrow's kernels take few dictionaries."""
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def ordered(table, keys):
    columns = pa.table({name: plain(table[name]) for name, _ in keys})
    return table.take(pc.sort_indices(columns, keys))


def through_python(chance, rows, table, form):
    """Keeps the rows with odd ids, by slicing in the format's own way."""
    wanted = table.filter(pc.equal(pc.bit_wise_and(table["id"], 1), 1))
    if form == "rows":
        return rows.flat_map(lambda row: [row] if row["id"] % 2 else []), wanted
    keep_odd = {
        "numpy": lambda batch: {name: cells[batch["id"] % 2 == 1] for name, cells in batch.items()},
        "pandas": lambda frame: frame[frame["id"] % 2 == 1],
        "pyarrow": lambda part: part.filter(pc.equal(pc.bit_wise_and(part["id"], 1), 1)),
    }
    return rows.map_batches(keep_odd[form], batch_format=form, batch_size=chance.choice([None, 7])), wanted


def sort(chance, rows, table):
    descending = chance.random() < 0.5
    return rows.sort("key", descending), ordered(
        table, [("key", "descending" if descending else "ascending")]
    )


def shuffle_and_sort(chance, rows, table):
    return rows.random_shuffle(seed=chance.randrange(9)).sort("id"), table.sort_by("id")


def filter_rows(chance, rows, table):
    return rows.filter(expr=(col("n") > 0) | col("key").is_null()), table.filter(
        pc.or_kleene(pc.greater(table["n"], 0), pc.is_null(table["key"]))
    )


def add_column(chance, rows, table):
    name = f"e{len(table.columns)}"
    return rows.with_column(name, col("id") * 3 - 1), table.append_column(
        name, pc.subtract(pc.multiply(table["id"], 3), 1)
    )


def repartition(chance, rows, table):
    return rows.repartition(chance.randrange(1, 6)).limit(50), table.slice(0, 50)


def union(chance, rows, table):
    return rows.union(rows.limit(5)), pa.concat_tables([table, table.slice(0, 5)])


def through_a_file(chance, rows, table, folder):
    path = folder / chance.choice(["one.arrow", "many"])
    rows.write_arrow(path, mode="overwrite")
    return data.read_arrow(path), table


def group(chance, rows, table):
    made = rows.groupby("key").aggregate(Count(), Sum("n"), Min("id"), Max("n"))
    keyed = table.select(["id", "n"]).append_column("key", plain(table["key"]))
    results = keyed.group_by("key").aggregate([([], "count_all"), ("n", "sum"), ("id", "min"), ("n", "max")])
    results = ordered(results, [("key", "ascending")])
    # Before version 21, pyarrow leaves a sum of decimals too few digits.
    total = (
        results["n_sum"].cast(pa.decimal128(38, 2))
        if pa.types.is_decimal(table["n"].type)
        else results["n_sum"]
    )
    key = (
        results["key"].dictionary_encode().cast(table["key"].type)
        if pa.types.is_dictionary(table["key"].type)
        else results["key"]
    )
    columns = [key, results["count_all"], total, results["id_min"], results["n_max"]]
    return made, pa.table(columns, ["key", "count()", "sum(n)", "min(id)", "max(n)"])


def join(chance, rows, table):
    """pyarrow joins no nested columns, so it finds the pairs, and the columns are taken by those."""
    kind = chance.choice(JOINS)
    other = table.select(["key"]).slice(len(table) // 2, 3)
    other = other.append_column("other", pa.array(range(len(other)), pa.int64()))
    made = rows.join(
        data.from_arrow(other).repartition(2), kind, on="key", broadcast_bytes=chance.choice([0, 1 << 20])
    )
    left = pa.table({"key": plain(table["key"]), "row": pa.array(range(len(table)), pa.int64())})
    pairs = left.join(
        other.set_column(0, "key", plain(other["key"])), "key", join_type=kind.replace("_", " ")
    )
    if kind in ("right_semi", "right_anti"):
        return made.sort("other"), other.take(pairs["other"]).sort_by("other")
    wanted = table.take(pairs["row"])
    if kind not in ("left_semi", "left_anti"):
        key = (
            pairs["key"].dictionary_encode().cast(table["key"].type)
            if pa.types.is_dictionary(table["key"].type)
            else pairs["key"]
        )
        wanted = (
            wanted.drop_columns("key").append_column("key", key)
            if kind == "right_outer"
            else wanted.set_column(1, "key", key)
        )
        wanted = wanted.append_column("other", pairs["other"])
    keys = [name for name in ("id", "other") if name in wanted.column_names]
    return made.sort(keys), wanted.sort_by([(name, "ascending") for name in keys])


@pytest.mark.parametrize("seed", SEEDS)
def test_a_plan_gives_what_pyarrow_does(nodes, seed, tmp_path):
    chance = random.Random(seed)
    table = random_table(chance, chance.choice([8, 60, 200]))
    rows = data.from_arrow(table).repartition(chance.randrange(1, 5))
    rows, table = through_python(chance, rows, table, FORMATS[seed % len(FORMATS)])
    for step in chance.sample([sort, shuffle_and_sort, filter_rows, add_column, repartition, union], 3):
        rows, table = step(chance, rows, table)
    if len(table) and chance.random() < 0.3:
        rows, table = through_a_file(chance, rows, table, tmp_path)
    if last := chance.choice([None, group, join, join]):
        rows, table = last(chance, rows, table)
    if not len(table):
        assert rows.take_all() == []
        return
    result = rows.take_batch(10**6, batch_format="pyarrow")
    result.validate(full=True)
    assert result.to_pylist() == table.to_pylist()
    assert list(zip(result.column_names, result.schema.types, strict=True)) == list(
        zip(table.column_names, table.schema.types, strict=True)
    )
