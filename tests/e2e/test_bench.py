"""The benchmark runner reports troupe's figures alone, or beside a peer's or another commit's."""

import json
import sys
from xml.etree import ElementTree

import pytest

from harness import BUILD, ROOT, WAIT_LIMIT

FLOORS = {"socket_round_trip", "memcpy", "tls_round_trip", "tls_stream"}


def bench(machine, *options, status=0):
    runner = [sys.executable, ROOT / "bench/run.py", "--build", BUILD, "--quick", "--json", "report.json"]
    folders = {"TROUPE_PEERS": str(machine.folder / "peers"), "XDG_CACHE_HOME": str(machine.folder / "cache")}
    return machine.run(*runner, *options, status=status, wait_limit=10 * WAIT_LIMIT, **folders)


def rows_of(machine):
    return {row["name"]: row for row in json.loads((machine.folder / "report.json").read_text())["rows"]}


def pretend_ray(machine, script):
    (machine.folder / "cache/troupe/peers/ray").mkdir(parents=True)
    (machine.folder / "cache/troupe/peers/ray/complete").touch()
    (machine.folder / "peers").mkdir()
    (machine.folder / "peers/run").write_text(f"#!/bin/sh\n{script}\n")
    (machine.folder / "peers/run").chmod(0o755)


def test_without_peers_every_row_has_a_figure_and_the_gap_is_explained(machine):
    programs = machine.run(BUILD / "bench/troupe_bench", status=2).stderr.partition("workloads:")[2].split()
    # The input of the tables is written with pyarrow, which only the Python package's tests have.
    names = [
        *sorted(each for each in set(programs) - FLOORS if not each.startswith("table_")),
        "actor_sync_across",
    ]
    table = bench(machine, *(f"--only={name}" for name in names)).stdout
    assert "Ray was left out" in table
    rows = rows_of(machine)
    assert {name.split()[0] for name in rows} == set(names)
    for name, row in rows.items():
        assert row["troupe"]["value"] > 0
        assert row["ratio"] is None
        assert name in table
    assert {row["floor"]["workload"] for row in rows.values() if row["floor"]} == FLOORS
    call = rows["task_sync"]
    assert 0 < call["troupe"]["p50_ms"] <= call["troupe"]["p99_ms"]
    assert call["floor_share"] == pytest.approx(call["troupe"]["value"] / call["floor"]["value"])


def test_the_ratio_favours_higher_rates_and_lower_times_and_is_drawn(machine):
    line = (
        '{"workload": "%s", "peer": "ray", "version": "0", "value": 8, "unit": "%s", '
        '"min": 8, "max": 8, "repeats": 1, "quick": true}\\n'
    )
    pretend_ray(machine, f"""[ "$5" = startup ] && unit=s || unit=tasks/s; printf '{line}' "$5" $unit""")
    turns = bench(machine, "--only", "startup", "--only", "task_async", "--rounds", "2").stderr.splitlines()
    assert [each.split()[3] for each in turns if "startup" in each] == 2 * ["troupe", "Ray"] + ["troupe"]
    time, rate = rows_of(machine).values()
    assert (time["troupe"]["repeats"], time["peers"][0]["repeats"]) == (3, 2)
    assert time["ratio"] == pytest.approx(8 / time["troupe"]["value"])
    assert rate["ratio"] == pytest.approx(rate["troupe"]["value"] / 8)
    assert rate["is_met"] is not True, "Dask has not been beaten"
    assert {"startup", "task_async"} <= set(
        ElementTree.parse(machine.folder / "report.svg").getroot().itertext()
    )


def test_a_peer_that_fails_fails_the_run_but_keeps_the_other_figures(machine):
    pretend_ray(machine, "exit 3")
    (earlier_chart := machine.folder / "report.svg").touch()
    assert "task_sync on Ray ended with status 3" in bench(machine, "--only", "task_sync", status=1).stdout
    assert rows_of(machine)["task_sync"]["troupe"]["value"] > 0
    assert not earlier_chart.exists()


def test_a_comparison_with_no_such_commit_is_refused(machine):
    assert "'nowhere' is not a commit" in bench(machine, "--against", "nowhere", status=1).stderr
