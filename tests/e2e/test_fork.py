import pytest

from harness import SANITIZERS
from lasting import CLUSTER_SCENARIOS


@pytest.mark.skipif(bool(SANITIZERS), reason="a sanitizer's runtime can hang in a fork of several threads")
def test_a_forked_child_is_refused_calls_and_ends_quietly(machine, launcher):
    ended = machine.run(*launcher, CLUSTER_SCENARIOS, "fork_child")
    refusal, results = ended.stdout.splitlines()
    assert "forked from one that uses troupe" in refusal
    assert results == "7 1 2 100000"
    assert [line for line in ended.stderr.splitlines() if "started" not in line] == []
