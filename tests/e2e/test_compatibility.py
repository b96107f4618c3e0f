"""Each release's programs run, and what it stored opens. See docs/compatibility.md."""

import json
import sqlite3
from contextlib import closing

import pytest

from harness import eventually
from releases import (
    GRAPHS,
    PLANS,
    RELEASES,
    commands_of,
    contents_of,
    fields_of,
    history_of,
    metrics_of,
    within,
)
from serving import listed


@pytest.fixture(params=RELEASES, ids=lambda each: each.name)
def release(request):
    return request.param


@pytest.mark.parametrize("part", ["tasks", "actors", "dags", "datasets", "graphs", "defaults"])
def test_the_first_releases_program_runs(machine, part):
    machine.run(RELEASES[0].program, part)


@pytest.mark.parametrize("release", RELEASES[1:], ids=lambda each: each.name)
def test_its_cached_results_durable_states_and_typed_graphs_open(machine, release):
    release.unpack("kept", machine.folder)
    machine.troupe("start")
    machine.run(release.own_program, "open", TROUPE_ADDRESS="auto")


def test_its_commands_and_options_remain(machine, release):
    assert set(release.recorded("commands")) <= commands_of(machine)


def test_its_routes_fields_and_metrics_remain(machine, release):
    machine.troupe("start", "--nodes", "2", "--cpus", "1")
    assert set(release.recorded("fields")) <= fields_of(machine, release)
    eventually(lambda: set(release.recorded("metrics")) <= metrics_of(machine), "every metric")


def test_its_cluster_starts_with_all_its_history(machine, release):
    release.unpack("home", machine.folder)
    machine.troupe("start")
    recorded = release.recorded("history")
    assert within(history_of(machine), recorded) == recorded
    machine.troupe("submit", release.program, "history")


def test_its_killed_cluster_starts_and_knows_what_it_had(machine, release):
    release.unpack("killed", machine.folder)
    machine.troupe("start")
    recorded = release.recorded("killed")

    def states():
        return {each["command"][-1]: each["state"] for each in listed(machine, "jobs")}

    eventually(
        lambda: "(bringing back model 'lasting')" in states() and states()["will"] == "failed", "its jobs"
    )
    assert machine.troupe("logs", recorded["job"]).stdout == "2\n"
    assert recorded["node"] in [within(each, recorded["node"]) for each in machine.nodes()]


@pytest.mark.parametrize("graph", GRAPHS)
def test_its_graphs_give_the_same_answers(machine, release, graph):
    release.unpack("graphs", machine.folder)
    recorded = release.recorded("graphs")[graph]
    assert within(contents_of(machine, graph), recorded) == recorded


@pytest.mark.parametrize("plan", PLANS)
def test_its_position_leads_to_the_same_batches(machine, release, plan):
    recorded = release.recorded("positions")[plan]
    assert machine.run(release.program, "batches", plan, recorded["position"]).stdout == recorded["rest"]


def test_its_file_of_hosts_is_understood(machine, release):
    ssh = machine.new_folder() / "ssh"
    ssh.write_text('#!/bin/sh\necho "asked with $1 $2" >&2\nexit 1\n')
    ssh.chmod(0o700)
    path = f"{ssh.parent}:{machine.environment['PATH']}"
    report = machine.troupe("down", release.stored / "cluster.toml", status=1, PATH=path).stdout
    assert sorted(report.splitlines()) == [
        "127.0.0.2: failed: asked with -p 2222",
        "me@127.0.0.3: failed: asked with -i key",
    ]


def test_credentials_of_its_form_are_let_in(machine):
    def make(name, subject, *signer):
        request = [
            "-newkey",
            "ec",
            "-pkeyopt",
            "ec_paramgen_curve:P-256",
            "-noenc",
            "-subj",
            subject,
            *signer,
        ]
        machine.run("openssl", "req", "-x509", *request, "-keyout", f"{name}.key", "-out", f"{name}.crt")

    def write(name, *parts):
        (machine.home / name).touch(0o600)
        (machine.home / name).write_text("".join((machine.folder / each).read_text() for each in parts))

    make("authority", "/O=0123456789abcdef/CN=authority")
    signed = [
        "-CA",
        "authority.crt",
        "-CAkey",
        "authority.key",
        "-addext",
        "basicConstraints=critical,CA:FALSE",
    ]
    make("own", "/O=0123456789abcdef/OU=administrators/CN=ada", *signed, "-set_serial", "1")
    machine.home.mkdir(0o700)
    write("authority.pem", "authority.crt", "authority.key")
    write("credentials.pem", "own.crt", "authority.crt", "own.key")
    machine.troupe("start", "--nodes", "2")
    assert machine.status()["cluster"] == "0123456789abcdef"
    machine.troupe("credentials", "issue", "bob")
    machine.troupe("status", "--credentials", "bob.pem")


def as_newer(text):
    return json.dumps(json.loads(text) | {"version": 99})


def test_a_state_file_from_a_newer_version_is_refused_by_name_and_left_alone(machine):
    RELEASES[-1].unpack("home", machine.folder)

    def check_refused(name, *command):
        before = (machine.home / name).read_bytes()
        assert f"{name} has format version 99" in machine.troupe(*command, status=1).stderr
        assert (machine.home / name).read_bytes() == before

    machine.troupe("start")
    for name, command in [("dashboard.json", ["dashboard", "--foreground"]), ("cluster.json", ["status"])]:
        own = (machine.home / name).read_text()
        (machine.home / name).write_text(as_newer(own))
        check_refused(name, *command)
        (machine.home / name).write_text(own)
    machine.troupe("stop")
    with closing(sqlite3.connect(machine.home / "head.db")) as database:
        database.execute("PRAGMA user_version = 99")
    check_refused("head.db", "start")


def test_other_files_from_a_newer_version_are_refused_by_name(machine):
    release = RELEASES[-1]
    (machine.folder / "cluster.toml").write_text('version = 99\nhosts = ["127.0.0.2"]\nunknown = 1\n')
    assert "cluster.toml has format version 99" in machine.troupe("up", "cluster.toml", status=1).stderr

    position = as_newer(release.recorded("positions")["shuffled"]["position"])
    assert (
        "position has version 99"
        in machine.run(release.program, "batches", "shuffled", position, status=1).stderr
    )

    release.unpack("graphs", machine.folder)
    with (machine.folder / "named/graph.troupe").open("r+b") as manifest:
        manifest.seek(8)
        manifest.write(bytes([99]))
    assert (
        "graph.troupe: the file has format version 99"
        in machine.troupe("graph", "info", "named", status=1).stderr
    )
