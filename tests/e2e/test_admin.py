"""A program asks its own cluster what the command can ask."""

import json

from harness import BUILD


def test_a_program_lists_and_explains_its_own_actor(cluster):
    def ask(question, status=0):
        return cluster.troupe("submit", BUILD / "tests/asks_cluster", question, status=status)

    assert [(each["name"], each["state"]) for each in json.loads(ask("actors").stdout)["actors"]] == [
        ("seen", "alive")
    ]
    assert "seen" in json.loads(ask("explain").stdout)["lines"][0]["text"]
    assert 'troupe_actors{state="alive"} 1' in ask("metrics").stdout
    assert "traceEvents" in json.loads(ask("timeline").stdout)
    assert "there is no list 'cats'" in ask("cats", status=2).stderr
