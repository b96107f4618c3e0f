"""The benchmark runner reports troupe's figures alone, or beside a peer's."""

import json
import sys

import pytest

from harness import BUILD, ROOT


def bench(machine, *options, status=0):
    runner = [sys.executable, ROOT / "bench/run.py", "--program", BUILD / "bench/troupe_bench"]
    folders = {"TROUPE_PEERS": str(machine.folder / "peers"), "XDG_CACHE_HOME": str(machine.folder / "cache")}
    result = machine.run(
        *runner, "--quick", "--json", "report.json", *options, status=status, patience=120, **folders
    )
    return result.stdout, json.loads((machine.folder / "report.json").read_text())


def pretend_ray(machine, script):
    (machine.folder / "cache/troupe/peers/ray").mkdir(parents=True)
    (machine.folder / "cache/troupe/peers/ray/complete").touch()
    (machine.folder / "peers").mkdir()
    (machine.folder / "peers/run").write_text(f"#!/bin/sh\n{script}\n")
    (machine.folder / "peers/run").chmod(0o755)


def test_without_peers_every_row_has_a_figure_and_the_gap_is_explained(machine):
    table, report = bench(machine)
    assert "Ray was left out" in table
    assert len(report["rows"]) >= 12
    for row in report["rows"]:
        assert row["troupe"]["value"] > 0
        assert row["ratio"] is None
        assert row["name"] in table


def test_the_ratio_favours_higher_rates_and_lower_times(machine):
    line = (
        '{"workload": "%s", "peer": "ray", "version": "0", "value": 8, "unit": "%s", '
        '"min": 8, "max": 8, "repeats": 1, "quick": true}\\n'
    )
    pretend_ray(machine, f"""[ "$4" = startup ] && unit=s || unit=tasks/s; printf '{line}' "$4" $unit""")
    _, report = bench(machine, "--only", "startup", "--only", "task_sync")
    time, rate = report["rows"]
    assert time["ratio"] == pytest.approx(8 / time["troupe"]["value"])
    assert rate["ratio"] == pytest.approx(rate["troupe"]["value"] / 8)


def test_a_peer_that_fails_fails_the_run_but_keeps_the_other_figures(machine):
    pretend_ray(machine, "exit 3")
    table, report = bench(machine, "--only", "task_sync", status=1)
    assert "task_sync on Ray ended with status 3" in table
    assert report["rows"][0]["troupe"]["value"] > 0
