"""A job's folder, output and end, and the actors that outlive it."""

import json
import re

import pytest

from harness import FAILED, OBJECT_SCENARIOS, SCENARIOS, TROUPE, eventually


def listed(cluster, what):
    return json.loads(cluster.troupe("list", what, "--json").stdout)[what]


def test_a_shipped_folder_is_copied_to_each_node_and_what_is_written_can_be_fetched(cluster):
    project = cluster.folder / "my project"
    (project / "in").mkdir(parents=True)
    seed = bytes(range(256)) * 10_000
    (project / "in/seed.txt").write_bytes(seed)
    (project / "in/untouched.txt").touch()
    output = cluster.troupe("submit", "--working-dir", project, SCENARIOS, "write_files").stdout
    tags = re.findall(r"^\(worker (\w+)\.w\d+ pid=\d+\) writing on (\w+)$", output, re.MULTILINE)
    assert sorted(tags) == sorted((node, node) for node in cluster.living_nodes())
    assert [path.name for path in project.iterdir()] == ["in"]

    cluster.troupe("fetch", "last", "-o", "fetched")
    fetched = cluster.folder / "fetched"
    head, others = cluster.head()["id"], cluster.living_nodes() - {cluster.head()["id"]}
    assert {path.name: path.read_bytes() for path in (fetched / "out").iterdir()} == dict.fromkeys(
        cluster.living_nodes(), seed
    )
    assert {path.name: path.read_text() for path in fetched.glob("same*")} == {"same.txt": head} | {
        f"same.txt.{node}": node for node in others
    }
    assert not (fetched / "in").exists()
    assert "exists already" in cluster.troupe("fetch", "last", "-o", "fetched", status=1).stderr


def test_a_folder_past_the_limit_is_refused_before_it_is_read(cluster):
    (cluster.folder / "big").mkdir()
    with (cluster.folder / "big/sparse").open("w") as file:
        file.truncate(1 << 40)
    assert (
        "1 GiB" in cluster.troupe("submit", "--working-dir", "big", SCENARIOS, "echo", "0", status=1).stderr
    )


def test_an_attached_program_shows_its_workers_output(cluster):
    gate = cluster.new_gate()
    job = cluster.spawn(SCENARIOS, "print_in_task", gate, TROUPE_ADDRESS="auto")
    eventually(lambda: re.fullmatch(r"\(worker .*\) from a task\n", job.stdout), "the task's line")
    gate.release()
    assert job.wait() == 0


def test_a_detached_job_can_be_followed_and_cancelled(cluster):
    job = cluster.troupe("submit", "--detach", SCENARIOS, "stream", cluster.new_gate()).stdout.strip()
    follower = cluster.spawn(TROUPE, "logs", "-f", job)
    eventually(lambda: follower.stdout == "early output\n", "the first line")
    cluster.troupe("cancel", job)
    assert follower.wait() == 0
    assert [(each["id"], each["state"]) for each in listed(cluster, "jobs")] == [(job, "cancelled")]


def test_a_program_that_aborts_is_reported_with_its_stack(cluster):
    report = cluster.submit("abort_in_main", status=134).stderr
    assert "SIGABRT" in report
    assert "at abort_in_main" in report


@pytest.mark.parametrize(("namespace", "ending"), [("", "kill"), ("shop", "cancel")])
def test_a_detached_actor_serves_later_jobs_of_another_program(cluster, namespace, ending):
    cluster.troupe("submit", OBJECT_SCENARIOS, "create_ledger", namespace)
    assert (
        "taken"
        in cluster.troupe("submit", OBJECT_SCENARIOS, "create_ledger", namespace, status=FAILED).stderr
    )
    assert [cluster.submit("use_ledger", namespace, "add").stdout for _ in range(2)] == ["5\n", "10\n"]
    assert "using exported" in cluster.submit("use_ledger", namespace, "hidden", status=FAILED).stderr
    assert "no living actor" in cluster.submit("use_ledger", "elsewhere", "add", status=FAILED).stderr

    (actor,) = listed(cluster, "actors")
    assert (actor["class"], actor["name"], actor["state"]) == ("ledger", "books", "alive")
    if ending == "kill":
        cluster.submit("use_ledger", namespace, "kill")
    else:
        cluster.troupe("cancel", actor["job"])
    eventually(
        lambda: all(each["state"] != "running" for each in listed(cluster, "jobs")), "the actor's job to end"
    )
    assert "no living actor" in cluster.submit("use_ledger", namespace, "add", status=FAILED).stderr
