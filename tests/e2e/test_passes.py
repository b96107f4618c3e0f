"""One command tells which passes ran, what each changed, and what was really executed."""

import json
import os
import signal

from harness import DAG_SCENARIOS, EXAMPLES, FAILED, TROUPE, eventually

FOLDING = [EXAMPLES / "constant_folding", "50"]


def dumped(cluster, *options):
    return json.loads(cluster.troupe("dump", "last", *options, "--json").stdout)


def test_the_diff_shows_the_products_becoming_one_constant(cluster):
    cluster.troupe("submit", *FOLDING)
    diff = dumped(cluster, "--stage", "fold_constants", "--diff")
    (constant,) = (node for node in diff["nodes"] if node.get("change") == "added")
    assert constant["kind"] == "constant"
    successors = {edge["from"]: edge["to"] for edge in diff["edges"] if edge["role"] == "becomes"}
    products = [node for node in diff["nodes"] if node["function"] == "matmul"]
    assert [(node["change"], successors[node["id"]]) for node in products] == [
        ("removed", constant["id"])
    ] * 50
    assert "matmul × 50" in cluster.troupe("dump", "last", "--diff", "--format", "svg").stdout
    assert [node["name"] for node in dumped(cluster)["nodes"] if "run" in node] == ["add"]


def test_with_the_pass_off_the_report_and_the_picture_say_so(cluster):
    cluster.troupe("submit", "--env", "TROUPE_DISABLE_PASSES=fold_constants", *FOLDING)
    said = "fold_constants disabled by TROUPE_DISABLE_PASSES"
    assert said in cluster.troupe("dump", "last", "--report").stdout
    picture = cluster.troupe("dump", "last", "--stage", "fold_constants", "--diff", "--format", "svg").stdout
    assert said in picture
    assert "nothing changed" in picture


def test_the_graphs_of_a_job_are_listed_and_a_default_choice_is_announced(cluster):
    cluster.troupe("submit", *FOLDING)
    assert [graph["disabled_passes"] for graph in dumped(cluster, "--list")["graphs"]] == [
        ["fold_constants"],
        [],
    ]
    assert "last of 2 graphs" in cluster.troupe("dump", "last").stderr
    assert dumped(cluster, "--graph", "1", "--report")["passes"][1]["status"] == "disabled"


def test_an_unknown_pass_in_the_environment_gets_one_warning(machine):
    assert machine.run(*FOLDING, TROUPE_DISABLE_PASSES="folding").stderr.count("no pass 'folding'") == 1


def test_only_a_compiled_graph_has_a_compiled_stage(cluster):
    cluster.troupe("submit", DAG_SCENARIOS, "chain", "3", "compiled")
    assert dumped(cluster, "--stage", "compiled")["nodes"][-1]["placement"] == "in host 1"
    assert [part["name"] for part in dumped(cluster)["nodes"][-1]["run"]["parts"]] == [
        "add",
        "add_1",
        "add_2",
    ]
    cluster.troupe("submit", DAG_SCENARIOS, "chain", "3", "plain")
    assert (
        "place, optimized, executed" in cluster.troupe("dump", "last", "--stage", "compiled", status=1).stderr
    )


def test_a_chain_of_100_000_is_kept_with_its_job_and_drawn(cluster):
    cluster.troupe("submit", DAG_SCENARIOS, "chain", "100000", "plain")
    assert "add × 100,000" in cluster.troupe("dump", "last", "--diff", "--format", "svg").stdout
    near = dumped(cluster, "--stage", "built", "--around", "add_70000", "--depth", "1")
    assert [node["name"] for node in near["nodes"]] == ["add_69999", "add_70000", "add_70001"]


def test_options_that_contradict_each_other_are_wrong_usage(machine):
    for options in (["--diff", "--against", "last"], ["--depth", "2"], ["--report", "--diff"]):
        machine.troupe("dump", "last", *options, status=2)


def runs_by_name(cluster):
    return {node["name"]: node.get("run", {}) for node in dumped(cluster)["nodes"]}


def test_a_job_that_dies_of_a_failed_call_shows_the_failure(cluster):
    cluster.troupe("submit", DAG_SCENARIOS, "unfinished", cluster.new_gate(), "fail", status=FAILED)
    runs = runs_by_name(cluster)
    assert "refused" in runs["refuse"]["error"]
    assert runs["stall"]["state"] == "interrupted"


def test_a_running_job_shows_the_calls_that_have_finished_and_lists_the_slow_one(cluster):
    gate = cluster.new_gate()
    cluster.spawn(TROUPE, "submit", DAG_SCENARIOS, "unfinished", gate, "wait")
    gate.wait_for_nodes(1)
    eventually(lambda: " stall " in cluster.troupe("list", "tasks").stdout, "the slow task to be listed")
    eventually(lambda: runs_by_name(cluster)["add"].get("calls"), "the finished call to be recorded")


def test_the_lost_result_of_a_fused_chain_is_computed_again(cluster):
    gate = cluster.new_gate()
    victim = cluster.nodes()[-1]
    job = cluster.spawn(TROUPE, "submit", DAG_SCENARIOS, "lose_fused", victim["id"], gate)
    gate.wait_for_nodes(1)
    os.kill(victim["pid"], signal.SIGKILL)
    gate.release()
    assert job.wait() == 0, job.stderr
