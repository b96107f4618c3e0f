"""A job does not depend on its submitter, and a pause costs nothing."""

import signal
import time

import pytest

from harness import SCENARIOS, TROUPE, eventually
from lasting import Steady, answers, deploy
from serving import listed

# Seconds. Longer than a node may be silent, and than a named actor may go without word from the head.
PAUSE = 6


def pause(processes):
    for each in processes:
        each.kill(signal.SIGSTOP)
    time.sleep(PAUSE)
    for each in processes:
        each.kill(signal.SIGCONT)


def streaming_job(cluster):
    gate = cluster.new_gate()
    submit = cluster.spawn(TROUPE, "submit", SCENARIOS, "stream", gate)
    eventually(lambda: submit.stdout and "started" in submit.stderr, "the first line")
    return gate, submit


def test_a_paused_submit_picks_up_the_output(cluster):
    gate, submit = streaming_job(cluster)
    pause([each for each in cluster.processes() if each.pid == submit.process.pid])
    gate.release()
    assert submit.wait() == 0, submit.stderr
    assert submit.stdout == "early output\nlate output\n"
    assert "has gone" not in submit.stderr


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGHUP])
def test_a_job_outlives_its_submit(cluster, number):
    gate, submit = streaming_job(cluster)
    submit.process.send_signal(number)
    assert submit.wait() == -number
    time.sleep(3)  # Nothing shows that the head has decided to do nothing.
    gate.release()
    assert cluster.troupe("logs", "-f", "last").stdout == "early output\nlate output\n"
    assert [each["state"] for each in listed(cluster, "jobs")] == ["succeeded"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_and_sigterm_cancel_the_job(cluster, number):
    _, submit = streaming_job(cluster)
    submit.process.send_signal(number)
    assert submit.wait() == -number
    eventually(lambda: listed(cluster, "jobs")[0]["state"] == "cancelled", "the job to end")


def test_a_machine_that_sleeps_loses_nothing(cluster):
    site = deploy(cluster)
    work = Steady(cluster)
    nodes, replicas = cluster.living_nodes(), listed(cluster, "deployments")[0]["workers"]
    pause(cluster.processes())
    work.go_on(steps=300)
    work.finish()
    assert answers(site)
    assert cluster.living_nodes() == nodes
    assert listed(cluster, "deployments")[0]["workers"] == replicas
