"""The simulation is worth running only if it catches bugs. So each of these plants one, in a copy of it."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, ROOT, SANITIZERS

BUGS = {
    "a release that overtakes its grant is forgotten": (
        "runtime/services/src/directory/directory.cpp",
        "if (count == 0) held.references.erase(which);",
        "if (count <= 0) held.references.erase(which);",
        "nothing left in the",
    ),
    "a worker that dies while it waits gives its CPU back twice": (
        "runtime/services/src/scheduling/lease_table.cpp",
        "set_blocked(*ended, false);",
        "",
        "every resource is free or held once",
    ),
    "the call that a dead actor was running is sent again": (
        "actors/src/supervision/actor_queue.cpp",
        "concurrency_ = static_cast<std::size_t>(news.concurrency);",
        "concurrency_ = 0;",
        "runs at most once",
    ),
    "a durable actor answers before its state is saved": (
        "runtime/core/src/calls/callee.cpp",
        "call.parts.push_back(std::move(reply));\n    durable_->hold(",
        "send_or_withhold(call.caller, reply), call.parts.push_back(reply);\n    durable_->hold(",
        "no call on a durable actor is lost or repeated",
    ),
    "a durable actor forgets a reply that its caller has yet to get": (
        "actors/src/supervision/actor_queue.cpp",
        "UINT64_MAX : *unanswered_.begin();",
        "UINT64_MAX : *unanswered_.rbegin();",
        "no call on a durable actor is lost or repeated",
    ),
    "a lost node is declared dead before its fencing lease has run out": (
        "runtime/services/src/membership/membership_losses.cpp",
        "fencing_lease_time + fencing_lease_time / 10;",
        "fencing_lease_time / 100;",
        "no named actor answers|never runs in two places",
    ),
    "frames that a connection had delivered are delivered again when it closes": (
        "runtime/protocol/src/transport/direct_paths.cpp",
        "delivered = found->second.delivered;",
        "delivered = message.offset;",
        "frames arrive once each",
    ),
    "an update is answered before every ingress has it": (
        "actors/src/applications/application_state.cpp",
        "ingresses_.have_adopted(number_) && ",
        "",
        "every ingress serves a version",
    ),
    "a program that may restart runs on while its node is cut off": (
        "runtime/services/src/launch/program_fence.cpp",
        "let_run_(job, until_);\n}\n\n}",
        "let_run_(job, never);\n}\n\n}",
        "never runs in two places",
    ),
    "a lost bundle is placed without regard to those that stay": (
        "runtime/services/src/scheduling/group_state.cpp",
        "loads.push_back(held[each.node]);",
        "",
        "strict_spread keeps apart",
    ),
    "the end of a job does not wake those who follow its output": (
        "runtime/services/src/head/job_manager.cpp",
        "std::ranges::move(job.followers, std::back_inserter(woken_));",
        "",
        "everything ends within an hour",
    ),
}


def unit_with(source):
    """The command and the text of what the build compiles: the source alone, or all of its folder."""
    line = f'#include "{source}"'
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        unit = Path(entry["file"])
        text = unit.read_text() if unit.parent.name == "Unity" else f'#include "{unit}"'
        if line in text:
            return shlex.split(entry["command"]), text
    pytest.fail(f"nothing compiles {source}")


def build_with(source, right, wrong, folder):
    original, copy, unit = ROOT / source, folder / "planted.cpp", folder / "unit.cpp"
    text = original.read_text()
    assert text.count(right) == 1
    copy.write_text(text.replace(right, wrong))
    words, includes = unit_with(original)
    unit.write_text(includes.replace(str(original), str(copy)))
    flags = [*words[: words.index("-o")], "-O0", "-w", f"-I{original.parent}"]
    subprocess.run([*flags, "-c", unit, "-o", folder / "planted.o"], check=True, cwd=BUILD)

    # An object on the command line takes the place of its namesake in the library.
    commands = subprocess.run(
        ["ninja", "-t", "commands", "simulate"], check=True, cwd=BUILD, capture_output=True, text=True
    )
    link = shlex.split(commands.stdout.splitlines()[-1].split("&&")[1])
    at = link.index("-o")
    subprocess.run(
        [*link[:at], folder / "planted.o", "-o", folder / "simulate", *link[at + 2 :]], check=True, cwd=BUILD
    )
    return folder / "simulate"


@pytest.mark.parametrize("bug", BUGS)
def test_a_planted_bug_is_caught_and_its_number_replays_it(machine, tmp_path, bug):
    *planting, symptom = BUGS[bug]
    simulate = build_with(*planting, tmp_path)
    complaint = machine.run(simulate, "40000", status=1, wait_limit=600).stderr
    assert re.search(symptom, complaint)
    (number,) = re.findall(r"\./dev simulate --replay (\d+)", complaint)
    replay = machine.run(simulate, "--replay", number, status=1)
    assert re.search(symptom, replay.stderr)
    assert "lease_wanted" in replay.stdout


@pytest.mark.skipif(bool(SANITIZERS), reason="it takes minutes there, and smaller runs cover the same code")
def test_messages_per_node_stay_flat_as_the_cluster_grows(machine):
    small, large = (
        json.loads(machine.run(BUILD / "tests/simulate", "--nodes", size, wait_limit=600).stdout)
        for size in ("20", "200")
    )
    assert large["tasks"] == 10 * small["tasks"]
    assert large["messages_per_node"] <= 1.1 * small["messages_per_node"]
