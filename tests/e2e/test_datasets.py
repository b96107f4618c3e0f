"""A seeded pipeline gives the same rows whatever happens to the processes that run it."""

import json
import os
import pty
import signal
import subprocess

import pytest

from harness import BUILD, TROUPE, WAIT_LIMIT, Gate, eventually

DATA_SCENARIOS = BUILD / "tests/data_scenarios"


def test_a_new_process_goes_on_after_batch_37_of_100(cluster):
    unbroken = cluster.run(DATA_SCENARIOS, "resume", "100", "unused.json").stdout.splitlines()
    assert len(set(unbroken)) == 100
    assert cluster.run(DATA_SCENARIOS, "resume", "37", "saved.json").stdout.splitlines() == unbroken[:37]
    rest = cluster.troupe("submit", DATA_SCENARIOS, "resume", "100", "saved.json").stdout.splitlines()
    assert rest == unbroken[37:]


def gated_folder(machine):
    gate = Gate(machine.new_folder() / "gate")
    gate.folder.mkdir()
    return gate.folder.parent, gate


@pytest.mark.parametrize("mode", ["tasks", "pool", "split"])
def test_losing_a_worker_and_then_two_nodes_in_mid_epoch_changes_no_batch(cluster, mode):
    cluster.troupe("start", "--top-up", "--nodes", "4", "--cpus", "1")
    folder, gate = gated_folder(cluster)
    (folder / "died").mkdir()
    gate.release()
    undisturbed = cluster.run(DATA_SCENARIOS, "two_epochs", folder, mode).stdout.splitlines()
    assert len(undisturbed) == 60

    folder, gate = gated_folder(cluster)
    job = cluster.spawn(TROUPE, "submit", DATA_SCENARIOS, "two_epochs", folder, mode)
    gate.wait_for_nodes(1)
    assert (folder / "died").exists()
    victims = cluster.nodes()[2:]  # The program runs on the second.
    assert any(node["store_used_bytes"] for node in victims)
    for node in victims:
        os.kill(node["pid"], signal.SIGKILL)
    gate.release()
    assert job.wait() == 0, job.stderr
    assert job.stdout.splitlines() == undisturbed


def test_shuffle_and_sort_are_right_on_4_times_the_store(machine):
    rows = 16_000_000
    machine.troupe("start", "--store-bytes", str(rows * 8 // 4))
    output = machine.troupe(
        "submit", DATA_SCENARIOS, "shuffle_and_sort", str(rows), wait_limit=4 * WAIT_LIMIT
    ).stdout
    distinct, rises, in_order, spilled = map(int, output.split())
    assert distinct == in_order == rows
    assert rises == pytest.approx(rows / 2, rel=0.001)
    assert spilled > 0


def test_dump_shows_the_passes_of_a_pipeline(cluster):
    cluster.troupe("submit", DATA_SCENARIOS, "resume", "100", "unused.json")
    assert "fuse_maps ran" in cluster.troupe("dump", "last", "--report").stdout
    built = json.loads(cluster.troupe("dump", "last", "--stage", "built", "--format", "json").stdout)
    assert [node["name"] for node in built["nodes"]][-2:] == ["random_shuffle_each_window", "with_noise"]


def test_a_long_run_shows_its_progress_on_a_terminal(machine):
    gate = machine.new_gate()
    screen, terminal = pty.openpty()
    os.set_blocking(screen, False)
    shown = bytearray()

    def shows_a_block():
        try:
            shown.extend(os.read(screen, 4096))
        except BlockingIOError:
            return False
        return b"100 rows" in shown

    command = [DATA_SCENARIOS, "slow_run", gate]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=machine.environment) as job:
        try:
            eventually(shows_a_block, "a progress bar")
        finally:
            gate.release()
        assert job.communicate(timeout=WAIT_LIMIT)[0].startswith(b"Batch(num_rows=400,")
    os.close(screen)
    os.close(terminal)
