"""What the tests of the dashboard, timelines, explanations and metrics share."""

import re
from urllib.parse import parse_qs, urlsplit

from harness import BUILD, TROUPE, eventually
from serving import Site

OBSERVED = BUILD / "tests/observed_scenarios"
MARKUP = "<img src=x onerror=\"document.title='broken'\"></script>"


class Dashboard(Site):
    def __init__(self, machine, *options):
        self.address = machine.troupe("dashboard", *options).stdout.strip()
        super().__init__(self.address.partition("/?")[0])
        (self.token,) = parse_qs(urlsplit(self.address).query)["token"]

    def fetch(self, path):
        return self.get(path, Authorization=f"Bearer {self.token}")

    def api(self, path):
        answer = self.fetch(f"/api/{path}")
        assert answer.status == 200, answer.text
        return answer.json


def start_gated(machine, scenario):
    """Returns once it has reached its gate."""
    gate = machine.new_gate()
    job = machine.spawn(TROUPE, "submit", OBSERVED, scenario, gate)
    gate.wait_for_nodes(1)
    return job, gate


def printed_id(job):
    return eventually(lambda: re.search(r"^(\w+\.p\d+\.\d+)\n", job.stdout, re.MULTILINE), "an id")[1]
