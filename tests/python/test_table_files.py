"""What is read from files and written to them keeps its values and types, and nothing else is touched."""

import datetime as dt
import gzip
import json
import os
import random
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

from random_tables import random_table
from troupe import data
from troupe.data.expressions import col

pytestmark = pytest.mark.usefixtures("node")


def table_of(rows):
    return rows.take_batch(10**7, batch_format="pyarrow")


def column(rows, name):
    return [row[name] for row in rows.iter_rows()]


def files_in(folder):
    return sorted(str(each.relative_to(folder)) for each in folder.rglob("*") if each.is_file())


def saved(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.mark.parametrize("seed", range(12))
def test_parquet_keeps_values_and_types(tmp_path, seed):
    table = random_table(random.Random(seed), 40)
    # This pyarrow cannot read a null among fixed lists back.
    table = table.select([field.name for field in table.schema if "fixed_size_list" not in str(field.type)])
    pq.write_table(table, tmp_path / "in.parquet", row_group_size=15)
    target = tmp_path / ("out.parquet" if seed % 2 else "out")
    data.read_parquet(tmp_path / "in.parquet").write_parquet(target)
    before, after = pq.read_table(tmp_path / "in.parquet"), pq.read_table(target)
    assert (after.schema.types, after.to_pylist()) == (before.schema.types, before.to_pylist())


@pytest.mark.parametrize("name", ["out.parquet", "out"])
def test_late_columns_and_wider_types_reach_every_file(tmp_path, name):
    def row(source):
        late = source["id"] >= 6
        return {"zip": "01234" if late else None, "m": {"a": 1, "b": "x"} if late else {"a": 1}} | (
            {"new": 0.5} if late else {}
        )

    data.range(9).repartition(3).map(row).write_parquet(tmp_path / name)
    rows = pq.read_table(tmp_path / name).to_pylist()
    assert rows[0] == {"zip": None, "m": {"a": 1, "b": None}, "new": None}
    assert rows[8] == {"zip": "01234", "m": {"a": 1, "b": "x"}, "new": 0.5}


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz", "out"])
def test_late_columns_reach_a_csv_file(tmp_path, name):
    cells = [{"a": 1, "b": None}, {"b": "7", "a": 2}, {"a": 3, "c": 1.0}]
    data.range(3).repartition(3).map(lambda row: cells[row["id"]]).write_csv(tmp_path / name)
    assert data.read_csv(tmp_path / name).take_all() == [dict.fromkeys("abc") | each for each in cells]


@pytest.mark.parametrize(
    "cells",
    [
        ["@ann", "-", "+49 151 234", "=1+1", "'=kept", "''", "-A1", " x ", 'a"b', "a\r\nb", "", None, "NA"],
        ["1", "2"],
        ["true", "false"],
        ["2024-01-31", "2024-02-01"],
        ["1,234.5", "2.5"],
        ["a|b", "c|d"],
        ["01/02/2024"],
        [1.0, 2.0, None],
        [2**63 - 1, None],
        [True, None],
        [dt.date(2024, 2, 29), None],
        [dt.datetime(2024, 1, 1, 12, 30, 0, 5), None],
        [float("inf"), 1e-300],
    ],
    ids=lambda cells: str(cells[0]),
)
@pytest.mark.parametrize(
    "others", [{}, {"n": 1}, {"other": "5"}], ids=["alone", "with a number", "with text"]
)
def test_csv_gives_back_what_it_was_given(tmp_path, cells, others):
    rows = [{"cell": each} | others for each in cells]
    data.from_items(rows).write_csv(tmp_path / "out")
    back = data.read_csv(tmp_path / "out").take_all()
    assert back == rows
    assert isinstance(back[0]["cell"], type(cells[0]))


def test_csv_has_the_types_that_pyarrow_finds(tmp_path):
    text = "day,at,exact,zoned,n,x,ok,name\n"
    text += "2024-01-31,2024-01-31 10:00:00,2024-01-31T10:00:00.25,2024-01-31T10:00:00+01:00,1,1.5,true,a\n"
    path = saved(tmp_path / "a.csv", text)
    assert table_of(data.read_csv(path)) == pyarrow.csv.read_csv(path)


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_csv_has_the_numbers_and_times_that_pyarrow_reads(tmp_path, unit):
    draw = random.Random(unit)

    def digits(most):
        return "".join(draw.choices("0123456789", k=draw.randint(1, most)))

    def row():
        sign, places = draw.choice(["", "-"]), {"s": 0, "ms": 3, "us": 6, "ns": 9}[unit]
        when = dt.datetime(1900, 1, 1) + dt.timedelta(seconds=draw.randrange(2**32))
        time = f"{when}.{digits(places)}" if places else str(when)
        real = f"{sign}{int(digits(9))}.{digits(9)}"
        cells = [
            f"{sign}{int(digits(18))}",
            real,
            str(when.date()),
            time,
            f"{time}+05:30",
            digits(2).lstrip("0"),
        ]
        return ",".join("" if draw.random() < 0.05 else each for each in cells)

    file = tmp_path / "rows.csv"
    file.write_text("\n".join(["whole,real,day,local,zoned,small", *(row() for _ in range(5000))]))
    types = {"local": pa.timestamp(unit), "zoned": pa.timestamp(unit, "UTC"), "small": pa.int8()}
    expected = pa.csv.read_csv(file, convert_options=pa.csv.ConvertOptions(column_types=types))
    assert table_of(data.read_csv(file, types={name: str(each) for name, each in types.items()})) == expected


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
@pytest.mark.parametrize(
    ("cell", "kind"),
    [
        ("1000", "decimal128(4, 2)"),
        ("-12345678", "decimal128(9, 4)"),
        ("1.5e30", "decimal128(38, 18)"),
        ("123456789012345678901234567890.5", "decimal128(38, 18)"),
        ("1e39", "float32"),
        ("2007", "int8"),
    ],
)
def test_a_number_beyond_its_declared_type_is_refused(tmp_path, suffix, cell, kind):
    file = tmp_path / f"rows.{suffix}"
    file.write_text(f"k,mass\nr,1\nr,{cell}\n" if suffix == "csv" else f'{{"mass": 1}}\n{{"mass": {cell}}}\n')
    with pytest.raises(ValueError, match=rf"rows\.{suffix}:{3 if suffix == 'csv' else 2}:.*{kind[:4]}"):
        table_of((data.read_csv if suffix == "csv" else data.read_json)(file, types={"mass": kind}))


@pytest.mark.parametrize("cell", ["2020-01-01T10.5", "2020-01-01 10:30.5"])
def test_a_fraction_of_an_hour_or_a_minute_is_not_taken_for_seconds(tmp_path, cell):
    (tmp_path / "rows.csv").write_text(f"k,at\nr,{cell}\n")
    assert column(data.read_csv(tmp_path / "rows.csv"), "at") == [cell]


def test_declared_types_and_empty_rows_read_as_in_pyarrow(tmp_path):
    file = tmp_path / "rows.csv"
    file.write_text("price,sold,shop\n,,\n-099.99,1,a\n,,\n0.5,0,b\n")
    types = {"price": pa.decimal128(4, 2), "sold": pa.bool_(), "shop": pa.dictionary(pa.int32(), pa.string())}
    options = pa.csv.ConvertOptions(column_types=types, strings_can_be_null=True)
    expected = pa.csv.read_csv(file, convert_options=options)
    found = table_of(data.read_csv(file, types=types, keep_empty_rows=True))
    assert (found.schema, found.to_pylist()) == (expected.schema, expected.to_pylist())


@pytest.mark.parametrize("block_bytes", [1, 6, 1 << 20])
def test_an_empty_row_above_data_is_never_dropped_unasked(tmp_path, block_bytes):
    file = tmp_path / "rows.csv"
    file.write_text("a,b\n1,2\n3,4\n" + ",\n" * 20 + "\n")
    assert column(data.read_csv(file, block_bytes=block_bytes), "a") == [1, 3]
    file.write_text("a,b\n1,2\n,\n3,4\n,\n")
    with pytest.raises(ValueError, match=r"rows.csv:3.*keep_empty_rows"):
        data.read_csv(file, block_bytes=block_bytes).materialize()
    assert column(data.read_csv(file, block_bytes=block_bytes, keep_empty_rows=False), "a") == [1, 3]
    assert column(data.read_csv(file, block_bytes=block_bytes, keep_empty_rows=True), "a") == [
        1,
        None,
        3,
        None,
    ]


def test_json_keeps_nested_values_and_dates(tmp_path):
    rows = [
        {
            "id": 2**63 + 1,
            "day": dt.date(2024, 1, 31),
            "m": {"tags": ["a"], "at": dt.datetime(2024, 1, 31, 8, 0)},
            "x": 1.0,
        },
        {"id": 1, "day": None, "m": {"tags": [], "at": None}, "x": None},
    ]
    data.from_items(rows).write_json(tmp_path / "out.json")
    assert data.read_json(tmp_path / "out.json").take_all() == rows


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array_is_cut_between_its_objects(tmp_path, indent):
    rows = [{"id": index, "text": '}, {"[' * (index % 3)} for index in range(50)]
    path = saved(tmp_path / "a.json", json.dumps(rows, indent=indent))
    assert data.read_json(path, block_bytes=100).take_all() == rows
    assert data.read_json(path, block_bytes=100).num_blocks() > 5
    with pytest.raises(ValueError, match=r"a\.json:\d+: the array is never closed"):
        data.read_json(saved(path, json.dumps(rows, indent=indent)[:-1])).take_all()


def test_json_with_ids_for_keys_is_refused_or_kept_as_text(tmp_path):
    path = saved(tmp_path / "a.jsonl", "".join(f'{{"k{i}": 1}}\n' for i in range(9000)))
    with pytest.raises(ValueError, match="different keys"):
        data.read_json(path)
    saved(path, "".join(f'{{"by_id": {{"k{i}": 1}}}}\n' for i in range(9000)))
    assert data.read_json(path).take(1) == [{"by_id": '{"k0":1}'}]


@pytest.mark.parametrize("codec", ["gzip", "bz2", "zstd", "lz4"])
def test_each_compression_is_written_and_read(tmp_path, codec):
    data.range(10).repartition(2).write_csv(tmp_path / "out", compression=codec)
    assert column(data.read_csv(tmp_path / "out"), "id") == list(range(10))
    assert pyarrow.csv.read_csv(min((tmp_path / "out").iterdir()))["id"].to_pylist() == list(range(5))


def test_arrow_files_and_streams_are_read(tmp_path):
    table = pa.table({"kind": pa.array(["a", "b", "a"]).dictionary_encode(), "price": [Decimal("1.5")] * 3})
    pyarrow.feather.write_feather(table, tmp_path / "a.feather", chunksize=1)
    with pa.ipc.new_stream(str(tmp_path / "b.arrows"), table.schema) as stream:
        stream.write_table(table)
    assert table_of(data.read_arrow(tmp_path)) == pa.concat_tables([table, table])


def test_partitions_become_folders_and_come_back(tmp_path):
    rows = [{"n": n, "town": town, "year": 2024} for n, town in enumerate(["../up", "a b=%", None, ""])]
    data.from_items(rows).write_parquet(tmp_path / "out", partition_cols=["year", "town"])
    assert [each.name for each in tmp_path.iterdir()] == ["out"]
    assert data.read_parquet(tmp_path / "out", types={"year": "int64"}).sort("n").take_all() == rows
    assert data.read_parquet(tmp_path / "out", columns=["year"]).take_all() == [{"year": "2024"}] * 4
    assert sorted(pq.read_table(tmp_path / "out", partitioning=None)["n"].to_pylist()) == [0, 1, 2, 3]


def test_a_folder_is_read_without_its_hidden_and_foreign_files(tmp_path):
    for name in ("a.json", "b/_kept.jsonl", "_SUCCESS.json", "b/.old/c.json", "a.json.bak"):
        saved(tmp_path / "day=1" / name, json.dumps({"name": name}))
    assert data.read_json(tmp_path / "day=1").take_all() == [
        {"name": "a.json", "day": "1"},
        {"name": "b/_kept.jsonl", "day": "1"},
    ]
    assert column(data.read_json(tmp_path / "day=1", file_extensions=["bak"]), "name") == ["a.json.bak"]


def test_files_with_more_columns_or_wider_types_are_one_table(tmp_path):
    pq.write_table(pa.table({"n": pa.array([1], pa.int32())}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"new": ["x"], "n": [2**40]}), tmp_path / "b.parquet")
    assert data.read_parquet(tmp_path).take_all() == [{"n": 1, "new": None}, {"n": 2**40, "new": "x"}]
    pq.write_table(pa.table({"n": ["one"]}), tmp_path / "c.parquet")
    with pytest.raises(ValueError, match=r"c\.parquet: column 'n' holds int64 in some rows and string"):
        data.read_parquet(tmp_path)


def test_a_filter_skips_row_groups_and_partitions(tmp_path):
    for year in (2023, 2024):
        (tmp_path / f"year={year}").mkdir()
        table = pa.table({"n": range(100), "day": pa.array(range(100), pa.date32()), "unread": ["x"] * 100})
        pq.write_table(table, tmp_path / f"year={year}/a.parquet", row_group_size=10)
    rows = (
        data.read_parquet(tmp_path)
        .filter(expr="year == '2024' and (n == 42 or day > '1970-04-09')")
        .select_columns("n")
    )
    assert column(rows, "n") == [42, 99] == column(rows.with_options(disable="all"), "n")
    assert rows.stats().stages[0]["rows"] == 20
    assert "only n, day, year" in rows.to_dot(stage="optimized")


def test_a_file_keeps_no_text_of_the_rows_that_were_dropped(tmp_path):
    pq.write_table(pa.table({"name": ["kept", "secret", "zebra"] * 9}), tmp_path / "in.parquet")
    data.read_parquet(tmp_path / "in.parquet").filter(expr="name != 'secret'").write_parquet(
        tmp_path / "out", compression="none"
    )
    (written,) = (each.read_bytes() for each in (tmp_path / "out").iterdir())
    assert b"kept" in written
    assert b"secret" not in written


def test_each_mode_of_writing(tmp_path):
    def write(number, **options):
        data.from_items([{"n": number, "part": number}]).write_parquet(
            tmp_path, partition_cols=["part"], **options
        )
        return column(data.read_parquet(tmp_path), "n")

    assert (write(1), write(2), write(3, mode="ignore")) == ([1], [1, 2], [1, 2])
    with pytest.raises(ValueError, match="already exists"):
        write(4, mode=data.SaveMode.ERROR)
    assert write(5, mode="overwrite") == [5]
    assert [each.name for each in tmp_path.iterdir()] == ["part=5"]
    data.read_parquet(tmp_path).with_column("n", col("n") + 1).write_parquet(tmp_path, mode="overwrite")
    assert column(data.read_parquet(tmp_path), "n") == [6]


@pytest.mark.parametrize("mode", ["append", "overwrite"])
def test_a_write_that_fails_changes_nothing(tmp_path, mode):
    data.range(3).write_csv(tmp_path / "out")
    before = files_in(tmp_path)
    bad = saved(tmp_path / "in.csv", "a,b\n" + "1,2\n" * 500 + "3\n")
    for folder in ("out", "new"):
        with pytest.raises(ZeroDivisionError):
            data.range(50).repartition(10).map(lambda row: {"id": 1 // (row["id"] - 42)}).write_csv(
                tmp_path / folder, mode=mode
            )
        with pytest.raises(ValueError, match=r"in\.csv:502"):
            data.read_csv(bad, block_bytes=100).write_csv(tmp_path / folder, mode=mode)
    assert files_in(tmp_path) == sorted([*before, "in.csv"])
    assert sorted(each.name for each in tmp_path.rglob("*") if each.is_dir()) == ["out"]


def test_several_writers_share_a_folder(tmp_path):
    def write(part):
        data.range(100).repartition(4).with_column("id", col("id") + 100 * part).write_parquet(
            tmp_path / "out"
        )

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(write, range(4)))
    assert sorted(pq.read_table(tmp_path / "out")["id"].to_pylist()) == list(range(400))


def test_a_path_that_cannot_be_meant_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for path, problem in (
        ("out.csv", "another format"),
        ("nosuch://bucket/out", "no file system 'nosuch'"),
        ("s3://key:secret@bucket", "password"),
    ):
        with pytest.raises(ValueError, match=problem):
            data.range(3).write_parquet(path)
    assert not os.listdir()  # noqa: PTH208


def test_arrays_of_several_shapes_and_tuples_are_written(tmp_path):
    shapes = [(2, 3), (2, 3), (4, 1), None]
    rows = [{"image": shape and np.ones(shape, "f4"), "pair": (1, 2)} for shape in shapes]
    data.range(4).repartition(2).map(lambda row: rows[row["id"]]).write_parquet(tmp_path / "out")
    back = data.read_parquet(tmp_path / "out")
    assert back.schema().types == ["float32[?, ?]", "list<int64>"]
    assert [getattr(each, "shape", None) for each in column(back, "image")] == shapes


def test_a_binary_file_is_unpacked_if_its_name_says_so(tmp_path):
    for name in ("a.gz", "b.bin"):
        (tmp_path / name).write_bytes(gzip.compress(b"hi", mtime=0))
    assert column(data.read_binary_files(tmp_path), "bytes") == [b"hi", gzip.compress(b"hi", mtime=0)]


def test_a_data_frames_partitions_and_nanoseconds_are_kept(tmp_path):
    frame = pd.DataFrame(
        {"at": pd.to_datetime([1700000000123456789] * 3, utc=True), "town": ["a b", "a b", "c"]}
    )
    frame.to_parquet(tmp_path / "parts", partition_cols=["town"], version="2.6")
    data.read_parquet(tmp_path / "parts").map(lambda row: row).write_parquet(tmp_path / "copy.parquet")
    assert pd.read_parquet(tmp_path / "copy.parquet").to_dict("records") == frame.to_dict("records")


def test_overwriting_never_reaches_through_a_link(tmp_path):
    kept = saved(tmp_path / "elsewhere" / "2023.csv", "id\n1\n")
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "archive").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(ValueError, match="archive is a link"):
        data.range(3).write_csv(tmp_path / "out", mode="overwrite")
    assert kept.read_text() == "id\n1\n"


@pytest.mark.parametrize("kind", ["parquet", "json"])
def test_a_column_may_be_stored_in_some_files_and_named_by_the_folders_of_others(tmp_path, kind):
    getattr(data.from_items([{"id": 1, "year": 2023}]), f"write_{kind}")(tmp_path / "t")
    getattr(data.from_items([{"id": 2, "year": 2024}]), f"write_{kind}")(
        tmp_path / "t", partition_cols=["year"]
    )
    rows = getattr(data, f"read_{kind}")(tmp_path / "t")
    assert rows.sort("id").take_all() == [{"id": 1, "year": 2023}, {"id": 2, "year": 2024}]
    assert column(rows.filter(expr=col("year") == 2024), "id") == [2]


@pytest.mark.parametrize("texts", [["a", None], ["Smith, J", None], [None, "a"]])
@pytest.mark.parametrize("types", [None, {"s": "string"}])
def test_a_lone_column_of_text_keeps_its_nulls(tmp_path, texts, types):
    data.range(2, override_num_blocks=2).map(lambda row: {"s": texts[row["id"]]}).write_csv(
        tmp_path / "t.csv"
    )
    assert column(data.read_csv(tmp_path / "t.csv", types=types), "s") == texts


def test_a_position_of_release_0_1_over_parquet_leads_to_the_same_batches(tmp_path):
    for part in range(3):
        pq.write_table(
            pa.table({"id": range(20 * part, 20 * part + 20)}), tmp_path / f"{part}.parquet", row_group_size=8
        )
    # The position and the rows are those that release 0.1 gave.
    position = (
        '{"version":1,"plan":"1adf65d7f85029fe","seed":"3","shuffle_buffer":0,"epoch":0,"block":2,"row":3,'
        '"rows_read":14}'
    )
    rest = data.read_parquet(tmp_path).random_shuffle(seed=3).iter_batches(batch_size=7, position=position)
    batches = [each["id"].tolist() for each in rest]
    assert (len(batches), batches[0], batches[-1]) == (7, [26, 42, 12, 13, 25, 18, 1], [41, 14, 17, 31])


def test_a_position_is_refused_once_a_parquet_file_has_changed(tmp_path):
    pq.write_table(pa.table({"id": [1, 2]}), tmp_path / "t.parquet")
    position = iter(data.read_parquet(tmp_path / "t.parquet").iter_batches()).position()
    pq.write_table(pa.table({"id": [1, 2, 3]}), tmp_path / "t.parquet")
    with pytest.raises(ValueError, match="files of another size"):
        list(data.read_parquet(tmp_path / "t.parquet").iter_batches(position=position))


def test_a_file_refuses_to_be_appended_to(tmp_path):
    data.range(2).write_csv(tmp_path / "a.csv", mode="append")
    with pytest.raises(ValueError, match="only a folder"):
        data.range(1).write_csv(tmp_path / "a.csv", mode="append")
    assert column(data.read_csv(tmp_path / "a.csv"), "id") == [0, 1]


def test_short_rows_can_be_padded_and_nan_as_others_write_it_is_a_null(tmp_path):
    path = saved(tmp_path / "a.csv", "name,x,end\na,1.5,2024-01-31\nb,NaN,2024-02-01\nc,2.5\n")
    with pytest.raises(ValueError, match=r"a\.csv:4.*pad_short_rows"):
        data.read_csv(path)
    rows = data.read_csv(path, pad_short_rows=True)
    assert (rows.mean("x"), column(rows, "end")[1:]) == (2, [dt.date(2024, 2, 1), None])


def test_periods_in_parquet_stay_periods(tmp_path):
    frame = pd.DataFrame({"month": pd.period_range("2024-01", periods=3, freq="M")})
    frame.to_parquet(tmp_path / "a.parquet")
    rows = data.read_parquet(tmp_path / "a.parquet")
    pd.testing.assert_frame_equal(
        rows.map_batches(lambda each: each, batch_format="pandas").to_pandas(), frame
    )
    assert column(rows, "month") == list(frame["month"])
    with pytest.raises(ValueError, match="'month' holds pandas"):
        rows.write_csv(tmp_path / "a.csv")
