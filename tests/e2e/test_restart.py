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


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda whole: b"", id="empty"),
        pytest.param(lambda whole: b"not a database, " * 100, id="text"),
        pytest.param(lambda whole: whole[: len(whole) // 2], id="cut short"),
        pytest.param(lambda whole: whole[:-4096] + bytes(4096), id="last page zeroed"),
    ],
)
def test_a_damaged_history_is_kept_and_comes_with_advice(machine, damage):
    machine.troupe("start")
    machine.troupe("stop")
    file = machine.home / "head.db"
    file.write_bytes(damaged := damage(file.read_bytes()))
    refusal = machine.troupe("start", status=1).stderr
    assert "head.db is damaged" in refusal
    assert "move it away" in refusal
    assert file.read_bytes() == damaged
    file.unlink()
    machine.troupe("start")
    machine.troupe("start", "--join", machine.head()["address"])
    assert len(machine.living_nodes()) == 2
