"""The command ends with 0 when done, 1 when it failed and 2 on wrong usage, and says why on stderr."""

import re

import pytest

from harness import BUILD, ROOT, SCENARIOS


@pytest.mark.parametrize(
    "command", ["", "start", "status", "submit", "logs", "dump", "graph convert", "stop"]
)
def test_help_is_no_error(machine, command):
    assert "usage" in machine.troupe(*command.split(), "--help").stdout.lower()


@pytest.mark.parametrize(
    ("line", "culprit"),
    [
        ("", "command"),
        ("frobnicate", "frobnicate"),
        ("status --frobnicate", "--frobnicate"),
        ("start --nodes 0", "--nodes"),
        ("start --nodes three", "--nodes"),
        ("start --cpus -1", "--cpus"),
        ("start --resource licence", "--resource"),
        ("start --resource licence=many", "--resource"),
        ("start --store-bytes plenty", "--store-bytes"),
        ("start --listen 127.0.0.1:70000", "--listen"),
        ("start --credentials credentials.pem", "--join"),
        ("submit", "PROGRAM"),
        ("logs", "JOB"),
        ("dump last --format bmp", "--format"),
        ("graph convert edges.csv", "OUTPUT"),
    ],
)
def test_wrong_usage_is_named_and_starts_nothing(machine, line, culprit):
    result = machine.troupe(*line.split(), status=2)
    assert culprit in result.stderr
    assert result.stdout == ""
    assert not machine.processes()


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        ("statsu", "status"),
        ("dash", "dashboard"),
        ("graph conver edges.csv graph", "convert"),
        ("start --nodse 3", "--nodes"),
        ("start --cpus 1 --store=1GB", "--store-bytes"),
        ("submit --env A=--b --detatch app", "--detach"),
        ("ps", None),
        ("status --frobnicate", None),
    ],
)
def test_a_misspelt_word_gets_the_likely_one(machine, line, meant):
    assert re.findall(r"Did you mean (\S+)\?", machine.troupe(*line.split(), status=2).stderr) == [
        meant
    ] * bool(meant)


def test_the_reference_is_the_one_that_the_command_writes(machine):
    assert (ROOT / "docs/commands.md").read_text() == machine.troupe("manual", "markdown").stdout


def test_the_manual_page_sets_without_warnings(machine):
    page = machine.run("groff", "-man", "-ww", "-Tascii", "-P-cbou", BUILD / "cli/troupe.1")
    assert page.stderr == ""
    for text in (
        "troupe graph convert INPUT OUTPUT",
        "--store-bytes SIZE",
        "--address HOST:PORT",
        "TROUPE_HOME",
    ):
        assert text in page.stdout
    assert "troupe complete" not in page.stdout


@pytest.mark.parametrize(
    "arguments",
    [["status"], ["status", "--json"], ["submit", SCENARIOS], ["logs", "last"], ["dump", "last"]],
    ids=lambda arguments: arguments[0],
)
def test_without_a_cluster_the_error_says_how_to_start_one(machine, arguments):
    result = machine.troupe(*arguments, status=1)
    assert "troupe start" in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize("command", ["logs", "dump"])
def test_an_unknown_job_is_named(cluster, command):
    assert "job" in cluster.troupe(command, "last", status=1).stderr
    assert "nonesuch" in cluster.troupe(command, "nonesuch", status=1).stderr
