"""Timelines, request traces and metrics."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

from harness import eventually
from lasting import kill
from observing import OBSERVED, Dashboard, start_gated
from serving import listed, sites_in


def trace_of(machine):
    return json.loads(machine.troupe("timeline", "last", "-o", "-").stdout)


def metrics_of(machine):
    lines = machine.troupe("metrics").stdout.splitlines()
    return {
        name: float(amount) for name, _, amount in (each.rpartition(" ") for each in lines if each[0] != "#")
    }


def encloses(outer, inner):
    start, end = inner["ts"], inner["ts"] + inner.get("dur", 0)
    return outer["tid"] == inner["tid"] and outer["ts"] <= start and end <= outer["ts"] + outer["dur"] + 0.002


def test_a_trace_has_queueing_transfer_runs_spans_and_arrows(cluster):
    job, gate = start_gated(cluster, "varied")
    gate.release()
    assert job.wait() == 0
    trace = trace_of(cluster)
    assert trace["otherData"]["missing"] == ""
    events = trace["traceEvents"]
    slices = {each["name"]: each for each in events if each["ph"] == "X"}
    assert {"load", "measure", "refuse", "stall", "joined"} <= slices.keys()
    assert slices["refuse"]["args"]["outcome"] == "failed"
    assert slices["load"]["pid"] != slices["measure"]["pid"]
    assert encloses(slices["measure"], slices["fetch arguments"])
    assert encloses(slices["measure"], slices["counting"])

    submitted, started = (
        each["ts"] for each in events if each["ph"] in "be" and each["args"]["call"] == "measure"
    )
    assert submitted < slices["load"]["ts"] + slices["load"]["dur"] < started == slices["measure"]["ts"]
    (arrow,) = (each["id"] for each in events if each["ph"] == "s" and encloses(slices["load"], each))
    assert any(
        each["ph"] == "f" and each["id"] == arrow and encloses(slices["measure"], each) for each in events
    )


def test_a_flood_drops_events_and_says_so_but_its_totals_are_exact_and_outlast_the_head(cluster):
    cluster.troupe("submit", OBSERVED, "flood", "200000")
    counts = metrics_of(cluster)
    assert counts['troupe_calls_submitted_total{function="next",kind="task"}'] == 200_000
    assert counts['troupe_calls_ended_total{function="next",kind="task",outcome="succeeded"}'] == 200_000
    kill(cluster.head())
    cluster.troupe("start")
    job = Dashboard(cluster).api("jobs/last")
    assert [(each["submitted"], each["succeeded"]) for each in job["functions"]] == [(200_000, 200_000)]
    assert job["events_kept"] >= 20_000
    assert job["events_kept"] + job["events_dropped"] == 200_000
    assert f"{job['events_kept']} of the job's 200000" in cluster.troupe("timeline", "last").stderr


def test_recording_can_be_turned_off(cluster):
    cluster.troupe("submit", "--env", "TROUPE_RECORD=0", OBSERVED, "count_things")
    assert trace_of(cluster)["traceEvents"] == []


def test_metrics_pass_promtool_and_count_the_work(cluster, ring):
    cluster.troupe("submit", OBSERVED, "count_things")
    site = sites_in(cluster.troupe("submit", OBSERVED, "serve_batches").stdout)[0]
    assert [site.get("/?ms=0").status for _ in range(3)] == [200] * 3
    cluster.troupe("graph", "serve", "loop", ring)
    cluster.troupe("graph", "query", "loop", "neighbors", "7")
    expected = {
        'rows_total{parity="even"}': 10,
        r'rows_total{parity="\"odd\"\n"}': 10,
        'row_size_bucket{le="1"}': 2,
        'row_size_bucket{le="10"}': 11,
        'row_size_bucket{le="+Inf"}': 20,
        "row_size_sum": 190,
        "loss": 0.25,
        'troupe_calls_submitted_total{function="count_one",kind="task"}': 20,
        'troupe_calls_ended_total{function="next",kind="task",outcome="succeeded"}': 1,
        'troupe_http_requests_total{application="nap",route="/"}': 3,
        'troupe_nodes{state="alive"}': 3,
    }
    eventually(lambda: expected.items() <= metrics_of(cluster).items(), "every count")
    for prefix, amount in [
        ("troupe_deployment_calls_total", 3),
        ("troupe_pipeline_rows_total", 1000),
        ("troupe_graph_items_total", 1),
    ]:
        eventually(
            lambda p=prefix, a=amount: any(
                name.startswith(p) and found >= a for name, found in metrics_of(cluster).items()
            ),
            prefix,
        )
    text = Dashboard(cluster).fetch("/metrics").text
    assert all(f"troupe_{part}_" in text for part in ("scheduler", "store", "transport"))
    verdict = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True, text=True)
    assert verdict.returncode == 0, verdict.stderr + verdict.stdout


def test_the_slowest_requests_are_kept_under_their_ids_with_their_phases(cluster):
    site = sites_in(cluster.troupe("submit", OBSERVED, "serve_batches").stdout)[0]
    with ThreadPoolExecutor(8) as threads:
        ids = list(threads.map(lambda _: site.get("/?ms=0").headers["X-Request-Id"], range(40)))
    assert len(set(ids)) == 40
    assert site.get("/nowhere").headers["X-Request-Id"]
    assert site.get("/?ms=0", X_Request_Id="has a space").headers["X-Request-Id"] != "has a space"
    assert site.get("/?ms=300", X_Request_Id="mine-1").headers["X-Request-Id"] == "mine-1"

    (kept,) = eventually(
        lambda: [each for each in listed(cluster, "requests") if each["id"] == "mine-1"], "its trace"
    )
    (call,) = kept["calls"]
    assert (kept["application"], kept["version"], kept["status"], call["deployment"]) == (
        "nap",
        1,
        200,
        "sleeper",
    )
    assert call["run_ms"] >= 300
    assert call["batch_ms"] >= 29
    assert (
        sum(call[f"{phase}_ms"] for phase in ("queue", "batch", "transfer", "run")) <= kept["took_ms"] + 0.01
    )
    times = [each["took_ms"] for each in listed(cluster, "requests")]
    assert times == sorted(times, reverse=True)
    assert len(times) == 20
