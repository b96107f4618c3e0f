"""Draws docs/images, but for the chart that `./dev bench` makes. `./dev pictures` runs it."""

import sys

from selenium.webdriver.common.by import By

from harness import EXAMPLES, ROOT, eventually
from observing import Dashboard

IMAGES = ROOT / "docs/images"

STUCK_JOB = """\
import time, troupe

@troupe.remote
def load(part):
    time.sleep(0.05)
    if part == 17:
        raise FileNotFoundError(f"part-{part}.csv")

@troupe.remote(num_gpus=2)
class Trainer:
    def step(self):
        time.sleep(0.4)

@troupe.remote(num_gpus=1)
def evaluate():
    pass

trainer = Trainer.options(name="trainer").remote()
steps = [trainer.step.remote() for _ in range(100)]
troupe.wait([steps[0]])
parts = [load.remote(part) for part in range(120)]
troupe.get(evaluate.remote())
"""


def test_the_two_models(cluster):
    cluster.troupe("submit", EXAMPLES / "two_models")
    cluster.troupe("dump", "last", "-o", IMAGES / "two-models.svg")


def test_cholesky(machine):
    machine.troupe("start", "--cpus", "2")
    machine.troupe("submit", EXAMPLES / "cholesky", "slow")
    machine.troupe("dump", "last", "-o", IMAGES / "cholesky.svg")


def test_constant_folding(cluster):
    cluster.troupe("submit", EXAMPLES / "constant_folding", wait_limit=600)
    cluster.troupe("dump", "last", "--diff", "-o", IMAGES / "constant-folding.svg")


def test_the_dashboard(cluster, browser):
    cluster.troupe("start", "--join", cluster.head()["address"], "--cpus", "1", "--gpus", "2")
    script = cluster.new_folder() / "train.py"
    script.write_text(STUCK_JOB)
    cluster.folder = script.parent
    job = cluster.troupe("submit", "--detach", "--python", sys.executable, script.name).stdout.strip()
    dashboard = Dashboard(cluster)
    metrics = {"width": 1100, "height": 760, "deviceScaleFactor": 1.5, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    browser.execute_cdp_cmd("Emulation.setScrollbarsHidden", {"hidden": True})
    browser.get(f"{dashboard.address}#/jobs/{job}")
    for text in ("119 of 120", "Nothing that is under way"):
        eventually(lambda text=text: text in browser.find_element(By.TAG_NAME, "body").text, text)
    browser.save_screenshot(str(IMAGES / "dashboard.png"))
