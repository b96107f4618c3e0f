"""A cluster's identity and history live in TROUPE_HOME, not in its processes."""

import pytest

from harness import EXAMPLES


@pytest.mark.parametrize("ending", ["stop", "kill -9"])
def test_port_id_logs_and_dumps_survive_a_restart(cluster, ending):
    def remembered():
        return {
            "cluster": cluster.status()["cluster"],
            "address": cluster.head()["address"],
            "credentials": cluster.credentials.read_bytes(),
            "logs": cluster.troupe("logs", "last").stdout,
            "dump": cluster.troupe("dump", "last").stdout,
        }

    cluster.troupe("submit", EXAMPLES / "two_models")
    before = remembered()
    assert all(before.values())

    if ending == "stop":
        cluster.troupe("stop")
    else:
        cluster.close()
    cluster.troupe("start", "--nodes", "2")
    assert remembered() == before
    assert len(cluster.living_nodes()) == 2
    assert len(cluster.submit("visit_nodes").stdout.splitlines()) == 2


def test_each_home_has_a_cluster_id_of_its_own(cluster, new_machine):
    other = new_machine("other")
    other.troupe("start")
    assert other.status()["cluster"] != cluster.status()["cluster"]


def test_a_damaged_history_is_named(machine):
    machine.home.mkdir()
    (machine.home / "head.db").write_text("not a database, " * 100)
    assert "head.db" in machine.troupe("start", status=1).stderr
    (machine.home / "head.db").unlink()
    machine.troupe("start")
    machine.troupe("start", "--join", machine.head()["address"])
    assert len(machine.living_nodes()) == 2
