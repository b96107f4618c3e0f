"""A cluster that grows and shrinks by the user's commands, and one that Slurm starts."""

import json
import shlex
import sys

from harness import ROOT, SCENARIOS, TROUPE, eventually
from lasting import CLUSTER_SCENARIOS

JOIN = 'start $TROUPE_START_FLAGS --credentials "$TROUPE_CREDENTIALS"'


def on_host(network, action):
    """A command that runs troupe on the server that `$TROUPE_HOST` numbers."""
    cases = []
    for number, each in enumerate(network.servers[1:], 1):
        command = shlex.join(map(str, [*each.inside(each.folder), f"TROUPE_HOME={each.home}", TROUPE]))
        cases.append(f"{number}) {command} {action};;")
    return f"case $TROUPE_HOST in {' '.join(cases)} esac"


def test_a_burst_grows_one_host_to_four_and_they_drain_again(network):
    head = network.servers[0]
    head.troupe("start", "--listen", head.address, "--cpus", "1")
    start = on_host(network, JOIN)
    flags = (
        "--start",
        start,
        "--stop",
        on_host(network, "stop --purge"),
        "--max",
        "3",
        "--cpus",
        "1",
        "--delay",
        "0",
        "--idle",
        "1",
    )
    gate = head.new_gate()
    job = head.spawn(TROUPE, "submit", CLUSTER_SCENARIOS, "burst", gate, "40")
    gate.wait_for_nodes(1)
    eventually(
        lambda: (
            [each["count"] for each in json.loads(head.troupe("demand", "--json").stdout)["unmet"]] == [39]
        ),
        "the head to state its demand",
    )
    # It runs outside the hosts, where it can reach into each, but in the head's network.
    scaler = super(type(head), head).spawn(
        "nsenter", f"--target={head.pid}", "--net", TROUPE, "autoscale", *flags
    )
    gate.wait_for_nodes(4)
    assert len(head.living_nodes()) == 4
    gate.release()
    assert (job.wait(), job.stdout) == (0, "40 tasks ran once each\n"), job.stderr
    eventually(lambda: scaler.stdout.count("is stopped") == 3, "each host to be stopped")
    assert len(head.living_nodes()) == 1
    assert scaler.stdout.count("is started") == 3


def test_work_that_only_a_new_host_can_run_waits_for_it_and_a_failed_start_is_undone(machine, new_machine):
    machine.troupe("start", "--cpus", "1")
    other = new_machine("other")
    start = f"TROUPE_HOME={shlex.quote(str(other.home))} {shlex.quote(str(TROUPE))} {JOIN}"
    size = "--max", "1", "--cpus", "1", "--resource", "fpga=1", "--delay", "0"
    failing = machine.spawn(
        TROUPE, "autoscale", "--start", "exit 7", "--stop", "echo >>undone; exit 1", "--min", "1", *size
    )
    eventually((failing.folder / "undone").exists, "the command that stops it")
    assert "exited with status 7" in failing.stdout
    eventually(lambda: len((failing.folder / "undone").read_text()) == 2, "a second try to stop it")
    job = machine.spawn(TROUPE, "submit", SCENARIOS, "use_resource", "fpga", "1")
    eventually(lambda: json.loads(machine.troupe("demand", "--json").stdout)["unmet"], "the task to wait")
    second = machine.spawn(TROUPE, "autoscale", "--start", start, "--stop", "true", *size)
    eventually(lambda: "another autoscaler" in second.stderr, "the second to wait for the first")
    failing.press_ctrl_c()
    assert job.wait() == 0, job.stderr

    second.press_ctrl_c()
    second.wait()
    other.troupe("stop")
    third = machine.spawn(TROUPE, "autoscale", "--start", "true", "--stop", "touch gone$TROUPE_HOST", *size)
    eventually((third.folder / "gone1").exists, "the host whose node ended meanwhile to be stopped")


def test_the_slurm_script_works_where_a_hosts_name_maps_to_loopback(network, tmp_path):
    first, second = network.servers[:2]
    for own, other in ((first, second), (second, first)):
        (own.folder / "hosts").write_text(f"127.0.1.1 {own.name}\n{other.address} {other.name}\n")
        own.run("mount", "--bind", "hosts", "/etc/hosts")
    (tools := tmp_path / "tools").mkdir()
    checks = "-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null", "-oLogLevel=ERROR"
    ssh = ["ssh", "-F/dev/null", f"-i{network.key}", *checks, second.address]
    (tools / "srun").write_text(
        f"#!{sys.executable}\nimport os, shlex, sys\n"
        "kept = [f'{name}={os.environ[name]}' for name in ('PATH', 'TROUPE_HOME', 'TROUPE_LOCAL')]\n"
        f"os.execvp('ssh', [*{ssh!r}, shlex.join(['env', *kept, *sys.argv[4:]])])\n"
    )
    (tools / "srun").chmod(0o755)
    allocation = {"SLURM_JOB_ID": "1", "SLURM_JOB_NUM_NODES": "2", "SLURMD_NODENAME": first.name}
    paths = {"HOME": str(tmp_path), "TMPDIR": "/run/disk", "PATH": f"{tools}:{TROUPE.parent}:/usr/bin:/bin"}
    ended = first.run(ROOT / "deploy/slurm.sh", SCENARIOS, "visit_nodes", **allocation, **paths)
    assert len({line for line in ended.stdout.splitlines() if not line.startswith(("Start", "Stop"))}) == 2
