"""Typed graphs from tables, and additions to them."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import troupe
from troupe.exceptions import InputError
from troupe.graph import Table, convert, from_tables, info, load

pytestmark = pytest.mark.usefixtures("node")

RATES = "user", "rates", "film"
USERS = pd.DataFrame(
    {"userId": [1, 2, 3], "age": [30, 40, 50], "taste": [[0.5, 1.0], [0.0, 2.0], [1.5, 3.0]]}
)
FILMS = pd.DataFrame({"filmId": [1, 2], "title": ["Ran", "Léon"]})
RATINGS = pd.DataFrame(
    {
        "filmId": [1, 2, 1],
        "userId": [1, 1, 2],
        "stars": [4.0, 3.5, 5.0],
        "day": pd.to_datetime(["2020-01-01", "2020-03-01", "2020-02-01"]),
    }
)


@pytest.fixture
def folder(tmp_path):
    from_tables(tmp_path / "graph", {"user": USERS, "film": FILMS}, {RATES: RATINGS})
    return tmp_path / "graph"


def films_of(graph, user, **options):
    return graph.own_ids(graph.neighbors(("user", [user]), "rates", **options)[0]).tolist()


def test_types_and_features_have_names_and_dates_are_times(folder):
    graph = load(folder)
    assert {each["name"]: each["count"] for each in graph.info()["node_types"]} == {"user": 3, "film": 2}
    assert [(each["name"], each["dtype"]) for each in info(folder)["edge_features"]] == [("stars", "float64")]
    assert graph.node_features(("user", [2, 1]), "age").tolist() == [[40], [30]]
    assert graph.node_features(("user", [3]), "taste").tolist() == [[1.5, 3]]
    assert graph.node_string_features(("film", [2]), "title", np.uint8)[0].tobytes().decode() == "Léon"
    assert graph.edge_features((RATES, [1], [2]), "stars").tolist() == [[3.5]]
    assert films_of(graph, 1) == [1, 2]
    assert films_of(graph, 1, timestamps=datetime.date(2020, 2, 1)) == [1]


OTHER_SCALES = {"days": [43831, 43891, 43862], "milliseconds": [1577836800000, 1583020800000, 1580515200000]}


@pytest.mark.parametrize("times", OTHER_SCALES.values(), ids=OTHER_SCALES)
def test_a_date_is_not_compared_with_numbers_that_are_not_seconds(tmp_path, times):
    ratings = RATINGS.drop(columns="day").assign(time=times)
    from_tables(tmp_path / "tables", {"user": USERS, "film": FILMS}, {RATES: ratings})
    assert films_of(load(tmp_path / "tables"), 1, timestamps=times[2]) == [1]
    (tmp_path / "edges.csv").write_text("source,target,time\n" + "".join(f"1,2,{each}\n" for each in times))
    convert(tmp_path / "edges.csv", tmp_path / "file")

    for graph in load(tmp_path / "tables"), load(tmp_path / "file"), load(tmp_path / "file").reversed():
        for date in datetime.date(2020, 2, 1), "2020-02-01", np.datetime64("2020-02-01"):
            with pytest.raises(InputError, match="not seconds since 1970"):
                graph.neighbor_count([1], timestamps=date)


@pytest.mark.parametrize("first", ["1577836800", "1970-01-02", "1969-07-20"])
def test_a_date_is_compared_with_seconds_and_with_dates_of_any_year(tmp_path, first):
    (tmp_path / "edges.csv").write_text(f"source,target,time\n1,2,{first}\n")
    convert(tmp_path / "edges.csv", tmp_path / "graph")
    for graph, node in (load(tmp_path / "graph"), 1), (load(tmp_path / "graph").reversed(), 2):
        assert graph.neighbor_count([node] * 2, timestamps=["1969-01-01", "2020-01-01"]).tolist() == [0, 1]


def test_digits_are_a_date_in_the_format_given_and_one_small_time_changes_no_scale(tmp_path):
    for name, time, options in ("dates", 20200101, {"date_format": "%Y%m%d"}), ("seconds", 1577836800, {}):
        (tmp_path / "edges.csv").write_text(f"source,target,time\n1,2,{time}\n")
        convert(tmp_path / "edges.csv", tmp_path / name, **options)
    from_tables(
        tmp_path / "seconds", edges=[pa.table({"source": [3], "target": [2], "time": [1]})], append=True
    )
    for name in "dates", "seconds":
        found = load(tmp_path / name).neighbor_count([1, 1], timestamps=["2019-12-31", "2020-01-01"])
        assert found.tolist() == [0, 1]


@pytest.mark.parametrize("order", [1, -1])
def test_dates_and_a_spreadsheets_days_do_not_mix(tmp_path, order):
    first, second = [
        pa.table({"source": [1], "target": [2], "time": [each]})
        for each in (datetime.date(2020, 1, 1), 43891)
    ][::order]
    with pytest.raises(InputError, match="in one way"):
        from_tables(tmp_path / "graph", edges=[first, second])
    with pytest.raises(InputError, match="in one way"):
        from_tables(tmp_path / "graph", edges=[first.append_column("removed", second["time"])])
    from_tables(tmp_path / "graph", edges=[first])
    with pytest.raises(InputError, match="in one way"):
        from_tables(tmp_path / "graph", edges=[second], append=True)
    assert info(tmp_path / "graph")["edges"] == 1

    rows = ["1,2,2020-01-01\n"] * 100_000 + ["1,2,43891\n"]
    (tmp_path / "edges.csv").write_text("source,target,time\n" + "".join(rows[::order]))
    with pytest.raises(InputError, match="date"):
        convert(tmp_path / "edges.csv", tmp_path / "file")


def saved(table, path):
    pq.write_table(pa.Table.from_pandas(table), path)
    return path


@pytest.mark.parametrize(
    "form",
    [
        lambda table, _: pa.Table.from_pandas(table),
        lambda table, _: table.set_index(table.columns[0]),
        lambda table, _: table.iloc[::-1],
        lambda table, _: [table[:1], table[1:]],
        lambda table, _: troupe.data.from_pandas(table).repartition(2),
        lambda table, path: troupe.data.read_parquet(saved(table, path)),
        saved,
    ],
    ids=["arrow", "indexed", "reversed", "parts", "dataset", "read", "parquet"],
)
def test_every_form_of_a_table_gives_the_same_files(folder, tmp_path, form):
    nodes = {"user": form(USERS, tmp_path / "users.parquet"), "film": form(FILMS, tmp_path / "films.parquet")}
    from_tables(tmp_path / "other", nodes, {RATES: form(RATINGS, tmp_path / "ratings.parquet")})
    assert load(tmp_path / "other").version() == load(folder).version()


def test_own_ids_may_be_text_or_of_any_size(tmp_path):
    large = 2**63 - 1
    from_tables(tmp_path / "graph", edges={RATES: {"user": ["ann", "7", "ann"], "film": [7, large, large]}})
    graph = load(tmp_path / "graph")
    assert graph.node_count() == 4
    assert sorted(films_of(graph, "ann")) == [7, large]
    assert sorted(graph.node_names(graph.all_nodes("user"))) == ["7", "ann"]


def test_an_undirected_graph_has_a_reverse_type(tmp_path):
    from_tables(tmp_path / "graph", edges={RATES: RATINGS}, undirected=True)
    graph = load(tmp_path / "graph")
    assert graph.own_ids(graph.neighbors(("film", [1]), "rev_rates")[0]).tolist() == [1, 2]


@pytest.mark.parametrize("as_dataset", [False, True])
@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("userId", [1, None, 2]),
        ("filmId", [1, 2.5, 1]),
        ("weight", [1, -1, 1]),
        ("time", ["2020-01-01", "soon", "2020-01-03"]),
    ],
)
def test_bad_input_names_its_table_column_and_row(folder, column, cells, as_dataset):
    before = info(folder)
    rows = RATINGS.drop(columns="day").assign(**{column: cells})
    with pytest.raises(InputError, match=rf"rates.*'{column}'.*row 1\b|rates.*row 1\b.*'{column}'"):
        from_tables(folder, edges={RATES: troupe.data.from_pandas(rows) if as_dataset else rows})
    assert info(folder, check=True) == before


def test_a_repeated_node_and_a_missing_column_are_named(tmp_path):
    with pytest.raises(InputError, match=r"user.*row 2"):
        from_tables(tmp_path / "graph", {"user": {"id": [5, 6, 5], "age": [1, 2, 3]}})
    with pytest.raises(InputError, match=r"rates.*'score'"):
        from_tables(tmp_path / "graph", edges={RATES: Table(RATINGS, weight="score")})


def test_columns_that_name_different_things_need_the_users_word(tmp_path):
    file = saved(RATINGS[["userId", "filmId"]], tmp_path / "edges.parquet")
    with pytest.raises(InputError, match=r"'userId'.*'filmId'.*shared_ids"):
        convert(file, tmp_path / "graph")
    assert convert(file, tmp_path / "graph", shared_ids=True)["nodes"] == 2
    assert convert(file, tmp_path / "graph", shared_ids=False)["nodes"] == 4


@pytest.mark.parametrize("as_dataset", [False, True])
def test_an_addition_brings_nodes_edges_types_and_newer_features(folder, as_dataset):
    form = troupe.data.from_pandas if as_dataset else lambda table: table
    today = pd.DataFrame(
        {"userId": [2, 4], "filmId": [2, 9], "stars": [1, 2], "day": pd.Timestamp("2021-01-01")}
    )
    edges = {RATES: form(today), ("user", "follows", "user"): form(pd.DataFrame({"src": [1], "dst": [4]}))}
    grown = from_tables(
        folder, {"user": form(pd.DataFrame({"userId": [1], "age": [31]}))}, edges, append=True
    )
    assert (grown["nodes"], grown["edges"]) == (7, 6)
    graph = load(folder)
    assert (films_of(graph, 2), films_of(graph, 4)) == ([1, 2], [9])
    assert graph.edge_features((RATES, [2, 2], [1, 2]), "stars").tolist() == [[5], [1]]
    assert graph.node_features(("user", [1, 2, 4]), "age").tolist() == [[31], [40], [0]]
    assert graph.node_features(("user", [1]), "taste").tolist() == [[0.5, 1]]


def test_fanouts_by_type_seed_times_and_excluded_edges(folder):
    graph = load(folder)

    def sampled(seeds, fanouts=(-1,), **options):
        sample = graph.sample_subgraph(("user", seeds), fanouts, **options)
        return [
            graph.own_ids(sample["nodes"])[sample["hops"][0][end]].tolist() for end in ("sources", "targets")
        ]

    assert sampled([1, 2], {RATES: [1]})[0] == [1, 2]
    assert sampled([1, 1], seed_times=pd.to_datetime(["2020-01-15", "2020-03-01"])) == [[1, 1, 1], [1, 1, 2]]
    assert sampled([1, 2], excluded_edges=(RATES, [1], [1])) == [[1, 2], [2, 1]]
    with pytest.raises(InputError, match="no edge type 'likes'"):
        sampled([1], {"likes": [1]})


def test_a_pipelines_map_returns_a_subgraph_as_it_is(folder):
    graph = load(folder)
    seeds = troupe.data.from_items([1, 2]).repartition(2)
    samples = seeds.map_batches(lambda batch: graph.sample_subgraph(("user", batch), [-1], features="age"))
    rows = samples.take_all()
    assert [np.asarray(each["features"])[:, 0].tolist() for each in rows] == [[30, 0, 0], [40, 0]]
    assert [list(each["hops"][0]["targets"]) for each in rows] == [[1, 2], [1]]


def test_short_text_ids_of_two_types_stay_apart(tmp_path):
    codes = [a + b + c for a in "ABCM" for b in "HIMN" for c in "ABCHI"]
    nodes = {name: {"id": codes, "own": [number] * len(codes)} for number, name in enumerate("abc")}
    assert from_tables(tmp_path / "g", nodes)["nodes"] == 3 * len(codes)
    assert load(tmp_path / "g").node_features(("b", codes), "own").tolist() == [[1]] * len(codes)


@pytest.mark.parametrize("name", ["rows.csv", "rows.parquet"])
def test_a_frame_saved_with_its_index_reads_like_the_frame(tmp_path, name):
    airlines = pd.DataFrame({"carrier": ["AA", "UA"], "title": ["American", "United"], "planes": [9, 7]})
    if name.endswith("csv"):
        airlines.to_csv(tmp_path / name)
    else:
        airlines.set_index("carrier").to_parquet(tmp_path / name)
    from_tables(tmp_path / "g", {"airline": tmp_path / name})
    assert load(tmp_path / "g").node_features(("airline", ["UA"]), "planes").tolist() == [[7]]


def test_only_columns_that_count_form_one_feature(tmp_path):
    from_tables(tmp_path / "g", {"a": {"id": [1], "x2": [2.0], "x1": [1.0], "pm10": [3], "pm25": [4.5]}})
    graph = load(tmp_path / "g")
    assert graph.node_features([1], "x").tolist() == [[1, 2]]
    assert graph.node_features([1], ["pm10", "pm25"]).tolist() == [[3, 4.5]]
    with pytest.raises(InputError, match="has 2 numbers"):
        from_tables(tmp_path / "g", {"a": {"id": [1], "x1": [0.0], "x2": [0.0], "x3": [0.0]}}, append=True)


def test_an_addition_takes_the_roles_that_were_named_before(tmp_path):
    route = "airport", "route", "airport"
    flights = {"year": [2013], "month": [1], "origin": ["JFK"], "dest": ["LAX"], "miles": [2475]}
    with pytest.raises(InputError, match="say which is their `source`"):
        from_tables(tmp_path / "g", edges={route: flights})
    from_tables(tmp_path / "g", edges={route: Table(flights, source="origin", weight="miles")})
    assert from_tables(tmp_path / "g", edges={route: flights}, append=True)["nodes"] == 2
    assert load(tmp_path / "g").neighbors(("airport", ["JFK"]))[1].tolist() == [2475, 2475]
    del flights["miles"]
    with pytest.raises(InputError, match="'miles', which this table lacks"):
        from_tables(tmp_path / "g", edges={route: flights}, append=True)


def test_a_column_named_target_may_be_a_label(tmp_path):
    from_tables(tmp_path / "g", edges={RATES: {"userId": [1], "filmId": [2], "target": [0]}})
    assert films_of(load(tmp_path / "g"), 1) == [2]


def test_a_feature_by_name_is_that_of_the_named_type(tmp_path):
    nodes = {"a": {"id": [1], "size": [3], "title": ["x"]}, "b": {"id": [1], "size": [0.5]}, "c": {"id": [1]}}
    from_tables(tmp_path / "g", nodes)
    graph = load(tmp_path / "g")
    assert [graph.node_features((name, [1]), "size").item() for name in "ab"] == [3, 0.5]
    with pytest.raises(InputError, match="'c' has no feature 'size'"):
        graph.node_features(("c", [1]), "size")
    with pytest.raises(InputError, match="is text"):
        graph.node_features(("a", [1]), "title")


def test_points_group_thousands_in_a_file_with_decimal_commas(tmp_path):
    (tmp_path / "edges.csv").write_text("source;target;weight;delay\n1;2;1.400;2,25\n")
    convert(tmp_path / "edges.csv", tmp_path / "g")
    assert load(tmp_path / "g").neighbors([1])[1].tolist() == [1400]


def test_a_null_among_integers_or_dates_is_nan(tmp_path):
    users = pa.table(
        {
            "id": [1, 2],
            "age": [30, None],
            "born": [None, datetime.date(1970, 1, 2)],
            "x1": [1, 2],
            "x2": [None, 3],
        }
    )
    from_tables(tmp_path / "g", {"user": users})
    found = load(tmp_path / "g").node_features([1, 2], ["age", "born", "x"])
    np.testing.assert_array_equal(found, [[30, np.nan, 1, np.nan], [np.nan, 86_400, 2, 3]])


@pytest.mark.parametrize(
    "kind",
    [pa.list_(pa.float32()), pa.list_(pa.float64(), 2), pa.list_(pa.int32()), pa.list_(pa.int8(), 2)],
    ids=str,
)
def test_a_null_list_is_nan(tmp_path, kind):
    vectors = pa.array([None, [1, 2]], kind)
    edges = pa.table({"source": [1, 2], "target": [2, 1], "y": vectors})
    from_tables(tmp_path / "g", [pa.table({"id": [1, 2], "x": vectors})], [edges])
    g, expected = load(tmp_path / "g"), [[np.nan, np.nan], [1, 2]]
    np.testing.assert_array_equal(g.node_features([1, 2], "x"), expected)
    np.testing.assert_array_equal(g.edge_features([[1, 2, 0], [2, 1, 0]], "y"), expected)


@pytest.mark.parametrize("nulls_first", [True, False])
@pytest.mark.parametrize("kind", [pa.null(), pa.list_(pa.null()), pa.list_(pa.float32())], ids=str)
def test_a_table_of_nulls_is_nan_at_the_width_that_another_gives(tmp_path, kind, nulls_first):
    def parts(**ids):
        both = [
            pa.table({**ids, "x": pa.array([None], kind)}),
            pa.table({**{k: [2] for k in ids}, "x": vector}),
        ]
        return both if nulls_first else both[::-1]

    vector, likes = pa.array([[1, 2]], pa.list_(pa.float32())), ("user", "likes", "film")
    from_tables(
        tmp_path / "g", {"user": parts(id=[1])}, {likes: parts(source=[1], target=[1])}, undirected=True
    )
    g, expected = load(tmp_path / "g"), [[np.nan, np.nan], [1, 2]]
    np.testing.assert_array_equal(g.node_features(("user", [1, 2]), "x"), expected)
    for name in (likes, ("film", "rev_likes", "user")):
        np.testing.assert_array_equal(g.edge_features((name, [1, 2], [1, 2]), "x"), expected)


def test_a_first_table_of_nulls_leaves_the_dtype_to_the_next(tmp_path):
    halves = pa.array(np.float16([1.5]))
    nulls = pa.table(
        {"id": [1], "age": [None], "half": [None], "name": [None], "tags": [[]], "never": [None]}
    )
    values = pa.table(
        {"id": [2], "age": [30], "half": halves, "name": ["Ada"], "tags": [[7]], "never": [None]}
    )
    from_tables(tmp_path / "g", {"user": [nulls, values]})
    g = load(tmp_path / "g")
    for name, expected in {"age": [np.nan, 30], "half": [np.nan, 1.5], "tags": [0, 7]}.items():
        np.testing.assert_array_equal(g.node_features([1, 2], name).ravel(), expected)
    assert g.node_features([2], "tags").dtype == np.int64
    assert np.isnan(g.node_features([1, 2], "never")).all()


def test_nulls_stay_nan_when_an_append_brings_the_first_values(tmp_path):
    def add(id, x, **options):
        edges = pa.table({"source": [id], "target": [id], "x": [x]})
        from_tables(tmp_path / "g", [pa.table({"id": [id], "x": [x]})], [edges], **options)

    add(1, None)
    add(2, [1, 2], append=True)
    g, expected = load(tmp_path / "g"), [[np.nan, np.nan], [1, 2]]
    np.testing.assert_array_equal(g.node_features([1, 2], "x"), expected)
    np.testing.assert_array_equal(g.edge_features([[1, 1, 0], [2, 2, 0]], "x"), expected)


@pytest.mark.parametrize("order", [1, -1])
def test_a_numbered_column_of_nulls_stays_in_its_feature(tmp_path, order):
    rows = [(1, None, None), (2, 5.0, None), (3, 1.0, 2.0)]
    from_tables(tmp_path / "g", [pa.table({"id": [id], "x1": [a], "x2": [b]}) for id, a, b in rows[::order]])
    found = load(tmp_path / "g").node_features([1, 2, 3], "x")
    np.testing.assert_array_equal(found, [[np.nan, np.nan], [5, np.nan], [1, 2]])


@pytest.mark.parametrize("order", [1, -1])
def test_nulls_inside_a_list_are_refused_in_any_table(tmp_path, order):
    parts = [pa.table({"id": [1], "x": [[None, None]]}), pa.table({"id": [2], "x": [[1.0, 2.0]]})]
    with pytest.raises(InputError, match="a null among them"):
        from_tables(tmp_path / "g", parts[::order])


def test_a_short_list_that_holds_nan_is_padded_with_zeros(tmp_path):
    from_tables(tmp_path / "g", {"user": pa.table({"id": [1, 2], "x": [[np.nan], [1.0, 2.0]]})})
    np.testing.assert_array_equal(load(tmp_path / "g").node_features([1], "x"), [[np.nan, 0]])


@pytest.mark.parametrize("nodes", [2, 1000], ids=["merged with the old nodes", "as a layer of its own"])
@pytest.mark.parametrize("kind", [pa.list_(pa.float64()), pa.null()], ids=str)
def test_a_null_list_in_an_update_keeps_a_value_or_is_nan(tmp_path, nodes, kind):
    from_tables(tmp_path / "g", {"user": pa.table({"id": range(nodes), "x": [[1.0, 2.0]] * nodes})})
    update = pa.table({"id": [1, 5000], "x": pa.array([None, None], kind)})
    from_tables(tmp_path / "g", {"user": update}, append=True)
    found = load(tmp_path / "g").node_features([1, 5000], "x")
    np.testing.assert_array_equal(found, [[1, 2], [np.nan, np.nan]])


def test_a_null_is_refused_once_a_feature_is_stored_as_integers(tmp_path):
    parts = [pa.table({"id": [1], "age": [30]}), pa.table({"id": [2, 3], "age": [40, None]})]
    with pytest.raises(InputError, match=r"'age', row 1: .* cannot hold a null"):
        from_tables(tmp_path / "g", {"user": parts})
    from_tables(tmp_path / "g", {"user": parts[0]})
    from_tables(tmp_path / "g", {"user": pa.table({"id": [1, 2], "age": [None, 40]})}, append=True)
    assert load(tmp_path / "g").node_features([1, 2], "age").tolist() == [[30], [40]]


@pytest.mark.parametrize("nodes", [2, 1000], ids=["merged with the old nodes", "as a layer of its own"])
def test_a_null_integer_needs_a_stored_value_to_stand_for_it(tmp_path, nodes):
    from_tables(tmp_path / "g", {"user": pa.table({"id": range(nodes), "age": range(20, 20 + nodes)})})
    update = pa.table({"id": [1, 5000], "age": pa.array([None, None], pa.int64())})
    with pytest.raises(InputError, match=r"row 1: the node has no value in the column 'age' yet"):
        from_tables(tmp_path / "g", {"user": update}, append=True)
    assert from_tables(tmp_path / "g", {"user": update[:1]}, append=True)["nodes"] == nodes
    assert load(tmp_path / "g").node_features([1], "age").tolist() == [[21]]
