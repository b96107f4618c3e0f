"""Each release's Python program runs, and its names remain. See docs/compatibility.md."""

import sys

import pytest

from releases import RELEASES
from surface import keywords, public_names, required_in

pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda each: each.name)


# Defaults that gave a wrong result. CHANGELOG.md names each.
CORRECTED = {"troupe.serve.get_deployment_handle": {"app_name=default"}}
# These take all that they did, but say so in other words.
CORRECTED |= {"troupe.serve.start": {"http_options"}, "troupe.serve.Response": {"content=..."}}
CORRECTED |= {
    f"troupe.graph.{kind}.sample_subgraph": {"feature_type=..."}
    for kind in ("Client", "Cora", "DistributedClient", "Graph")
}
# Constructors and helpers that the manual did not show, and that have other parameters now or are gone.
REDEFINED = {
    "troupe.data.aggregate.AggregateFn",
    "troupe.data.dataset_pipeline.window_from",
    "troupe.ActorHandle",
    "troupe.actor.ActorHandle",
    "troupe.actor.ActorMethod",
    "troupe.serve.DeploymentHandle",
    "troupe.serve.handle.DeploymentHandle",
}


def test_its_program_runs(machine, release):
    aliases = [] if release is RELEASES[0] else ["-m", "troupe"]
    machine.run(sys.executable, *aliases, release.own_script, wait_limit=120, no_proxy="*")


def test_its_position_leads_to_the_same_batches(machine, release):
    recorded = release.recorded("positions")["python"]
    assert (
        machine.run(sys.executable, release.script, "batches", recorded["position"]).stdout
        == recorded["rest"]
    )


def test_its_names_and_parameters_remain(release):
    found = public_names()
    lost = {
        name: parameters
        for name, parameters in release.recorded("python").items()
        if name not in found
        or not set(parameters.split(" ")) - {""} - CORRECTED.get(name, set()) <= set(found[name])
        or required_in(found[name]) - required_in(parameters.split())
    }
    assert set(lost) <= REDEFINED


def test_its_keywords_remain(node, release):
    found = keywords()
    assert {
        call: names for call, names in release.recorded("keywords").items() if not set(names) <= found[call]
    } == {}
