"""`troupe dump` draws a job's graph after the job has ended."""

import json
import re
from xml.etree import ElementTree

import pytest

from harness import EXAMPLES

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def ended(cluster):
    cluster.troupe("submit", EXAMPLES / "two_models")
    return cluster


def as_graphviz_reads_it(machine, *options):
    machine.troupe("dump", "last", *options, "-o", "graph.dot")
    return json.loads(machine.run("dot", "-Tjson0", "graph.dot").stdout)


@pytest.mark.parametrize("stage", ["built", "executed"])
def test_the_two_models_have_9_nodes_and_10_edges_and_from_m1_output_4_and_3(ended, stage):
    whole = as_graphviz_reads_it(ended, "--stage", stage)
    assert (len(whole["objects"]), len(whole["edges"])) == (9, 10)
    assert [edge.get("label") for edge in whole["edges"]].count("kwargs_output") == 1

    part = as_graphviz_reads_it(ended, "--stage", stage, "--root", "m1_output")
    assert (len(part["objects"]), len(part["edges"])) == (4, 3)


def test_the_built_stage_is_the_same_on_every_run(ended, new_machine):
    first = ended.troupe("dump", "last", "--stage", "built").stdout
    assert first.startswith("digraph")
    other = new_machine("other")
    other.troupe("start")
    for machine in (ended, other):
        machine.troupe("submit", EXAMPLES / "two_models")
        assert machine.troupe("dump", "last", "--stage", "built").stdout == first


def test_the_svg_shows_where_each_call_ran_and_for_how_long(ended):
    drawing = ElementTree.fromstring(ended.troupe("dump", "last", "--format", "svg").stdout)
    labels = {}
    for shape in drawing.iterfind(f".//{SVG}g[@class='node']"):
        name, *lines = (text.text for text in shape.iter(f"{SVG}text"))
        labels[name] = " ".join(lines)

    nodes, used = ended.living_nodes(), set()
    for call in ("m1_output", "m2_output", "combine"):
        (place,) = (node for node in nodes if node in labels[call])
        used.add(place)
        assert re.search(r"\d\s[nµm]?s\b", labels[call])
    assert len(used) >= 2


def test_the_default_is_the_executed_stage_as_dot(ended):
    explicit = ended.troupe("dump", "last", "--stage", "executed", "--format", "dot")
    assert ended.troupe("dump", "last").stdout == explicit.stdout


def test_png_and_json_are_what_they_say(ended):
    ended.troupe("dump", "last", "--format", "png", "-o", "my graph.png")
    assert (ended.folder / "my graph.png").read_bytes().startswith(b"\x89PNG\r\n")
    assert "m1_output" in json.dumps(json.loads(ended.troupe("dump", "last", "--format", "json").stdout))


def test_an_unknown_root_lists_the_known_ones_and_spares_the_output_file(ended):
    (ended.folder / "kept.dot").write_text("precious")
    error = ended.troupe("dump", "last", "--root", "m3_output", "-o", "kept.dot", status=1).stderr
    assert "m3_output" in error
    assert "m1_output" in error
    assert (ended.folder / "kept.dot").read_text() == "precious"


def test_an_output_that_cannot_be_written_is_named(ended):
    assert "nowhere/graph.dot" in ended.troupe("dump", "last", "-o", "nowhere/graph.dot", status=1).stderr


def test_a_job_without_a_graph_says_so(cluster):
    cluster.submit("echo", "0")
    assert "has recorded no call" in cluster.troupe("dump", "last").stderr
    assert "no graph" in cluster.troupe("dump", "last", "--report", status=1).stderr
