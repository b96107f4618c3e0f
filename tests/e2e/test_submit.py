"""A submitted or attached program behaves as it does alone, and `logs` repeats what it printed."""

import re
import shutil

import pytest

from harness import SCENARIOS, TROUPE, eventually


def job_id(submitted):
    return re.search(r"job ([0-9a-f]+)", submitted.stderr)[1]


@pytest.mark.parametrize("status", [0, 1, 2, 42])
def test_submit_ends_with_the_status_of_the_program(cluster, status):
    result = cluster.submit("echo", str(status), "hello", status=status)
    assert result.stdout == "hello\n"
    assert result.stderr.count("a line on stderr\n") == 1


def test_arguments_arrive_as_typed(cluster):
    words = ["two words", "", "--help", "-o", "--", "$HOME", "*", "naïve", "[1,2]"]
    assert cluster.submit("echo", "0", *words).stdout.splitlines() == words


def test_long_output_arrives_whole_and_in_order(cluster):
    words = [f"{i:099}" for i in range(5000)]
    assert cluster.submit("echo", "0", *words).stdout.splitlines() == words


def test_output_arrives_while_the_job_runs(cluster):
    gate = cluster.new_gate()
    job = cluster.spawn(TROUPE, "submit", SCENARIOS, "stream", gate)
    eventually(
        lambda: job.stdout == "early output\n" and "early complaint\n" in job.stderr, "the first lines"
    )
    assert "early output\n" in cluster.troupe("logs", "last").stdout
    gate.release()
    assert job.wait() == 0
    assert job.stdout == "early output\nlate output\n"


def test_a_job_outlives_the_file_that_it_was_submitted_from(cluster):
    program = cluster.folder / "my program"
    shutil.copy(SCENARIOS, program)
    gate = cluster.new_gate()
    job = cluster.spawn(TROUPE, "submit", program, "stall_in_tasks", gate, "6", "0")
    gate.wait_for_nodes(1)
    program.unlink()
    gate.release()
    assert job.wait() == 0
    assert job.stdout.count("result: ") == 6


def test_logs_finds_a_job_by_id_by_prefix_or_as_the_last(cluster):
    first = job_id(cluster.submit("echo", "0", "first"))
    assert "first\n" in cluster.troupe("logs", first[:-1]).stdout
    cluster.submit("echo", "3", "second", status=3)
    assert "first\n" in cluster.troupe("logs", first).stdout

    last = cluster.troupe("logs", "last")
    assert "second\n" in last.stdout
    assert "first" not in last.stdout
    assert "a line on stderr\n" in last.stdout + last.stderr


@pytest.mark.parametrize("form", ["auto", "host and port"])
def test_troupe_address_attaches_a_program(cluster, form):
    address = "auto" if form == "auto" else cluster.head()["address"]
    visited = cluster.run(SCENARIOS, "visit_nodes", TROUPE_ADDRESS=address).stdout.splitlines()
    assert {line.split()[0] for line in visited} == cluster.living_nodes()


def test_without_an_address_a_program_keeps_to_its_private_node(cluster):
    (visited,) = cluster.run(SCENARIOS, "visit_nodes").stdout.splitlines()
    assert visited.split()[0] not in cluster.living_nodes()
