"""`./dev demo` needs no test data, and leaves nothing behind but its drawings."""

from pathlib import Path

import processes
from harness import BUILD, ROOT


def test_without_cora_the_demo_generates_a_graph(machine):
    scratch = machine.new_folder()
    settings = {"TROUPE_TEST_DATA": "nowhere", "TMPDIR": str(scratch)}
    output = machine.run(ROOT / "dev", "--preset", BUILD.name, "demo", wait_limit=300, **settings).stdout

    assert "Using a generated graph" in output
    drawings = [Path(line.strip()) for line in output.splitlines() if line.startswith(f"  {BUILD}")]
    assert sorted(path.suffix for path in drawings) == [".png", ".png", ".svg", ".svg"]
    assert all(path.stat().st_size > 0 for path in drawings)
    assert not processes.started_with("TMPDIR", scratch)
    assert not list(scratch.iterdir())
