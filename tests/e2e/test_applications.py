"""Applications on a cluster: scaling, updates, rollbacks and failures, under load."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import processes
from harness import EXAMPLES, TROUPE, eventually
from lasting import answers
from serving import SERVING, UPDATE, Load, listed, sites_in, start_site


def deploy(cluster, flaw="", replicas=2, cpus=0, *options, **expected):
    return cluster.troupe(
        "submit",
        SERVING,
        "one_model",
        flaw,
        str(replicas),
        str(cpus),
        "name=shop",
        "detached",
        *options,
        **expected,
    )


def site_of(cluster, *arguments):
    return sites_in(deploy(cluster, *arguments).stdout)[0]


def replicas_by_version(cluster):
    return {
        each["version"]: each["replicas"] + each["replicas_draining"]
        for each in listed(cluster, "deployments")
    }


def await_replicas(cluster, wanted):
    eventually(lambda: replicas_by_version(cluster) == wanted, f"the replicas {wanted}")


def holder_of(cluster, sockets, wanted):
    (process,) = (each for each in cluster.processes() if wanted in processes.held_by([each], sockets))
    return process


def test_no_request_fails_while_scaling_updating_and_rolling_back(cluster):
    site = site_of(cluster)
    client = cluster.spawn(TROUPE, "submit", SERVING, "keep_calling", "shop", gate := cluster.new_gate())
    with Load(cluster, site.origin + "/?ms=2") as load:
        cluster.troupe("scale", "shop/model", "5")
        await_replicas(cluster, {1: 5})
        load.go_on()
        cluster.troupe("scale", "model", "1")
        await_replicas(cluster, {1: 1})

        failed = deploy(cluster, "throws", status=70)
        assert "version 2 of 'shop' was rolled back" in failed.stderr
        assert "the weights are corrupt" in failed.stderr
        assert "the weights are corrupt" in listed(cluster, "applications")[0]["last_problem"]
        assert site.get("/?ms=0").json == "first"

        cluster.troupe("submit", UPDATE, "shop")
        assert site.get("/?ms=0").json == "second"
        await_replicas(cluster, {1: 0, 3: 2})
        eventually(lambda: "second" in client.stdout, "the handle to follow the update")

        assert cluster.troupe("rollback", "shop").stdout == "shop serves version 1\n"
        assert site.get("/?ms=0").json == "first"
        await_replicas(cluster, {1: 1, 3: 0})
    assert load.failed == 0
    gate.release()
    assert client.wait() == 0
    assert client.stdout.split() == ["first", "second", "first"]


def test_undeploying_answers_the_last_request_and_leaves_nothing(cluster):
    nodes = len(cluster.processes())
    site = sites_in(cluster.troupe("submit", SERVING, "many_routes", "name=shop", "detached").stdout)[0]
    gate = cluster.new_gate()
    with ThreadPoolExecutor() as threads:
        last = threads.submit(site.post, "/stall", str(gate.folder))
        gate.wait_for_nodes(1)
        command = cluster.spawn(TROUPE, "undeploy", "shop")
        eventually(lambda: not site.is_listening(), "the port to close")
        gate.release()
        assert last.result().status == 200
    assert command.wait() == 0
    eventually(lambda: len(cluster.processes()) == nodes, "the workers to end")
    eventually(lambda: "running" not in {job["state"] for job in listed(cluster, "jobs")}, "the jobs to end")
    assert listed(cluster, "deployments") == listed(cluster, "applications") == []
    assert "there is no application 'shop'" in cluster.troupe("undeploy", "shop", status=1).stderr


def test_an_application_that_is_not_detached_ends_with_its_job(cluster):
    site = start_site(cluster, TROUPE, "submit", SERVING, "one_model", "", "1", "0")
    cluster.troupe("cancel", "last")
    eventually(lambda: not site.is_listening(), "the port to close")
    assert listed(cluster, "applications") == []


def test_a_version_that_crashes_under_its_first_requests_is_rolled_back(cluster):
    site = site_of(cluster, "", 1)
    deploy(cluster, "fragile", 1)
    eventually(lambda: site.get("/?ms=0").status == 200, "the rollback")
    (application,) = listed(cluster, "applications")
    assert application["version"] == 1
    assert "exited with status 3" in application["last_problem"]


def test_an_update_takes_room_from_the_old_version_when_the_cluster_is_full(cluster):
    site = site_of(cluster, "", 3, 1)
    with Load(cluster, site.origin + "/?ms=2") as load:
        deploy(cluster, "", 3, 1)
        await_replicas(cluster, {1: 0, 2: 3})
    assert load.failed == 0


def test_an_update_keeps_the_token_and_cannot_move_the_port(cluster):
    site = site_of(cluster, "", 1, 0, "token=s3cret")
    cluster.troupe("submit", UPDATE, "shop")
    assert site.get("/?ms=0").status == 401
    assert site.get("/?ms=0", Authorization="Bearer s3cret").json == "second"
    assert "cannot change the port" in deploy(cluster, "", 1, 0, "port=1", status=70).stderr


def test_killing_a_replica_fails_at_most_the_calls_that_it_had_started(cluster):
    site = site_of(cluster)
    cluster.troupe("scale", "shop", "--max-ongoing", "2")
    with Load(cluster, site.origin + "/?ms=2", connections=32) as load:
        victim = listed(cluster, "deployments")[0]["workers"][0]
        holder_of(cluster, processes.local_sockets(), f"@troupe-{victim}").kill()
        eventually(lambda: victim not in listed(cluster, "deployments")[0]["workers"], "the death")
        await_replicas(cluster, {1: 2})
    assert load.failed <= 2


def test_a_lower_max_ongoing_holds_against_four_clients(cluster):
    deploy(cluster, "", 1)
    gate = cluster.new_gate()
    clients = [cluster.spawn(TROUPE, "submit", SERVING, "keep_calling", "shop", gate) for _ in range(4)]
    eventually(lambda: all(each.stdout for each in clients), "the clients to call")

    def crowd():
        return int(cluster.troupe("submit", SERVING, "watch_crowd", "shop").stdout)

    eventually(lambda: crowd() == 8, "8 calls at once")
    cluster.troupe("scale", "shop", "--max-ongoing", "2")
    assert [crowd(), crowd()] == [2, 2]
    gate.release()
    assert [each.wait() for each in clients] == [0] * 4


def test_another_job_reconfigures_a_deployment(cluster):
    site = site_of(cluster)
    cluster.troupe("submit", SERVING, "greet", "shop", "hello")
    assert site.get("/?ms=0").json == "hello"


def test_serving_goes_on_while_the_controller_is_frozen(machine):
    machine.troupe("start")
    site = site_of(machine)
    assert site.get("/?ms=0").status == 200
    node = machine.head()["pid"]
    os.kill(node, signal.SIGSTOP)
    try:
        assert {site.get("/?ms=5").json for _ in range(200)} == {"first"}
    finally:
        os.kill(node, signal.SIGCONT)


def test_every_node_listens_and_the_others_outlive_one(cluster):
    sites = sites_in(deploy(cluster, "", 3, 0, "every_node").stdout)
    assert [each.get("/?ms=0").json for each in sites] == ["first"] * 3
    assert len({worker.split(".")[0] for worker in listed(cluster, "deployments")[0]["workers"]}) == 3
    os.kill(cluster.nodes()[-1]["pid"], signal.SIGKILL)
    eventually(lambda: len(listed(cluster, "applications")[0]["urls"]) == 2, "the loss to be noticed")
    await_replicas(cluster, {1: 3})
    assert [each.get("/?ms=0").json for each in sites[:2]] == ["first"] * 2


def test_an_ingress_that_dies_comes_back_on_its_port(cluster):
    site = site_of(cluster, "", 1)
    ingress = holder_of(cluster, processes.listening_ports(), (site.host, site.port))
    ingress.kill()
    eventually(lambda: ingress not in cluster.processes() and answers(site), "a new ingress")
    assert site.get("/?ms=0").json == "first"


def test_dump_draws_a_live_application(cluster):
    program = cluster.spawn(TROUPE, "submit", EXAMPLES / "serve_models")
    url = eventually(lambda: program.stdout.strip(), "the URL")
    with Load(cluster, url + "?x=1&y=2&bias=3"):
        drawn = json.loads(cluster.troupe("dump", "models", "--json").stdout)
        assert "live" in cluster.troupe("dump", "models", "--format", "svg").stdout
    notes = {node["name"]: node["run"]["note"] for node in drawn["nodes"] if "run" in node}
    assert notes.keys() == {"input", "m1", "m2", "combine"}
    assert notes["m2"].startswith("2 of 2 replicas\n")
    assert " calls/s, p50 " in notes["combine"]
    assert notes["input"].startswith("/predict\n")
    assert "fits several deployments" in cluster.troupe("scale", "models", "2", status=1).stderr
    assert "has no earlier version" in cluster.troupe("rollback", "models", status=1).stderr
    cluster.troupe("undeploy", "models")
    assert program.wait() == 0
