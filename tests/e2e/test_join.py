"""`troupe start --join` adds a machine that holds the cluster's credentials."""

import shutil

import pytest

from harness import eventually


@pytest.fixture
def guest(machine, new_machine):
    machine.troupe("start")
    return new_machine("guest")


def join(guest, machine, credentials, *options, status=0):
    address = machine.head()["address"]
    return guest.troupe("start", "--join", address, "--credentials", credentials, *options, status=status)


def test_a_joined_node_takes_the_work_that_needs_it(machine, guest):
    head = machine.head()["id"]
    join(guest, machine, shutil.copy(machine.credentials, guest.folder), "--resource", "camera=1")
    (joined,) = machine.living_nodes() - {head}
    assert machine.submit("use_resource", "camera", "1").stdout == f"result: {joined}\n"
    assert guest.living_nodes() == {head, joined}


def test_stopping_the_cluster_ends_its_joined_nodes(machine, guest):
    join(guest, machine, machine.credentials)
    assert guest.processes()
    machine.troupe("stop")
    eventually(lambda: not guest.processes(), "the joined node to end")


def test_the_credentials_of_another_cluster_are_refused(machine, guest, new_machine):
    other = new_machine("other")
    other.troupe("start")
    assert "credentials" in join(guest, machine, other.credentials, status=1).stderr
    assert len(machine.nodes()) == 1
    eventually(lambda: not guest.processes(), "the refused node to end")


def test_a_file_that_holds_no_credentials_is_named(machine, guest):
    (guest.folder / "notes.pem").write_text("not a certificate\n")
    assert "notes.pem" in join(guest, machine, "notes.pem", status=1).stderr
