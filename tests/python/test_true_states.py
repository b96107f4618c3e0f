"""What the dashboard shows, in Chromium, of jobs that are under way or have gone wrong."""

import os
import re
import signal
import urllib.request

import pytest
from selenium.webdriver import Keys
from selenium.webdriver.common.by import By

from harness import EXAMPLES, TROUPE, eventually
from observing import OBSERVED
from scripts import start_script, submit_script


def open_job(page, view=""):
    page.open(f"jobs/{page.dashboard.api('jobs/last')['id']}/{view}")


def test_a_cancelled_jobs_calls_are_cancelled_and_unfinished_calls_have_their_edges(page, cluster):
    job, _ = start_script(
        cluster,
        """
        @troupe.remote
        def held(): stall()
        @troupe.remote
        def later(x): pass
        first = held.remote()
        troupe.get([later.remote(first) for _ in range(12_000)])
        """,
    )
    open_job(page, "graph")
    page.draws("running", "12,000 waiting", "× 12,000")
    open_job(page)
    page.shows("Waiting", "th")
    cluster.troupe("cancel", "last")
    job.wait()
    page.shows("Cancelled", "th")
    open_job(page, "graph")
    assert "done" not in page.draws("cancelled", "12,000 cancelled", "× 12,000")


def test_calls_that_outlast_their_program_are_interrupted_and_a_failure_keeps_others_from_running(
    page, cluster
):
    submit_script(
        cluster,
        """
        @troupe.remote
        def endless(): time.sleep(100)
        @troupe.remote
        def broken(): raise ValueError("no")
        @troupe.remote
        def reader(x): pass
        endless.remote()
        troupe.wait([reader.remote(broken.remote())])
        """,
    )
    open_job(page, "graph")
    assert "done" not in page.draws("interrupted", "not run: an argument failed", "✗ failed")


def test_a_call_that_is_cancelled_while_it_runs_has_run(page, cluster):
    job, gate = start_script(
        cluster,
        """
        @troupe.remote
        def slow(folder=sys.argv[-1]):
            open(os.path.join(folder, "here"), "w").close()
            time.sleep(100)
        result = slow.bind().execute()
        while not os.path.exists(os.path.join(sys.argv[-1], "release")):
            time.sleep(0.01)
        troupe.cancel(result)
        troupe.wait([result])
        """,
    )
    open_job(page, "graph/1")
    page.draws("running")
    gate.release()
    assert job.wait() == 0
    assert not any("not run" in each for each in page.draws("cancelled"))
    page.follow("All calls")
    eventually(lambda: any(re.match(r"[\d.]+ m?s on ", each) for each in page.draws("cancelled")), "its time")


def test_the_last_of_500_functions_is_drawn_with_its_failure(page, cluster):
    submit_script(
        cluster,
        """
        def work(x, fails):
            if fails: raise ValueError("the last one")
        last = None
        for number in range(500):
            last = troupe.remote(work).options(name=f"f{number}").remote(last, number == 499)
        troupe.wait([last])
        """,
    )
    open_job(page, "graph")
    assert {f"f{number}" for number in range(500)} <= set(page.draws("✗ 1 failed, such as f499"))
    open_job(page)
    page.shows("the last one", "td")
    assert len(page.dashboard.api("jobs/last/graphs")["function_edges"]) == 499


ROWS = "rows = troupe.data.range(20_000, override_num_blocks=100)\n"


def test_a_pipeline_that_stops_or_raises_is_not_done(page, cluster):
    submit_script(
        cluster,
        ROWS
        + """
for count, _ in enumerate(rows.map_batches(lambda batch: batch).iter_rows(), 1):
    if count == 3600: break
def broken(batch): raise ValueError("bad batch")
try:
    rows.map_batches(broken).materialize()
except Exception:
    pass
rows.filter(lambda row: True).take(3)
""",
    )
    page.open("pipelines")
    page.shows("bad batch", "pre")
    assert page.texts("h2 .state") == ["cancelled", "failed", "done"]
    open_job(page, "graph/1")
    assert "done" not in page.draws("cancelled")
    page.follow("2. ")
    assert "done" not in page.draws("failed")


@pytest.mark.parametrize("exchange", ["random_shuffle()", "sort('id')", "groupby('id').count()"])
def test_a_pipeline_shows_its_progress_and_its_stages_before_its_exchange_ends(page, cluster, exchange):
    job, gate = start_script(
        cluster,
        f"""
        def hold(batch):
            if batch["id"][0] == 700: stall()
            return batch
        troupe.data.range(800, override_num_blocks=8).map_batches(hold).{exchange}.materialize()
        """,
    )
    page.open("pipelines")
    page.shows("running", "h2")
    page.shows("700", "td")
    page.shows("0 of 8", ".progress")
    page.follow("Nodes")
    page.shows("hold", "td")
    open_job(page)
    page.shows("hold", "td")
    assert "make_block" not in page.texts("main")[0]
    gate.release()
    assert job.wait() == 0
    page.open("pipelines")
    page.shows("done", "h2")


def test_loading_a_workers_code_is_not_charged_to_a_stage(page, cluster):
    (cluster.folder / "heavy.py").write_text(
        "import time\ntime.sleep(1.5)\n\ndef light(batch):\n    return batch\n"
    )
    submit_script(
        cluster,
        """
        from heavy import light
        def slow(batch):
            time.sleep(0.1)
            return batch
        troupe.data.range(12, override_num_blocks=12).map_batches(light).map_batches(slow).materialize()
        """,
    )
    (pipeline,) = page.dashboard.api("pipelines")["pipelines"]
    page.open("pipelines")
    page.shows(pipeline["stages"][-1]["name"], "strong")


def test_a_failed_python_call_has_its_traceback_and_what_it_printed_long_ago(page, cluster):
    submit_script(
        cluster,
        """
        def inner(): raise KeyError("missing")
        @troupe.remote
        def outer():
            print("\\x1b[31mabout to fail\\x1b[0m")
            inner()
        troupe.wait([outer.remote()])
        time.sleep(0.5)
        print(("\\x1b[1m" + "x" * 99 + "\\n") * 5000)
        """,
    )
    open_job(page, "calls/" + page.dashboard.api("jobs/last")["failures"][0]["id"])
    page.shows("in inner", "#error")
    page.shows(") about to fail\n", ".log")
    page.follow("Log")
    page.shows("xxx", ".log")
    assert "\x1b" not in page.texts(".log")[0]


TWO_DAGS = """
@troupe.remote
def quick(): pass
@troupe.remote
def held(): stall()
troupe.get(quick.bind().execute())
troupe.get(held.bind().execute())
"""


def test_the_passes_tab_follows_the_job_keeps_its_stage_and_goes_back(page, cluster):
    job, gate = start_script(cluster, TWO_DAGS)
    open_job(page, "passes/1")
    page.in_frame(lambda: page.shows("quick", "#title"))
    page.follow("2. held")
    page.in_frame(lambda: page.shows("no finished call", "#notes"), "graphs/2/passes")
    page.in_frame(lambda: page.browser.find_element(By.CSS_SELECTOR, "[data-step=fuse]").click())
    gate.release()
    assert job.wait() == 0
    page.shows("succeeded", "h1")
    page.in_frame(
        lambda: eventually(
            lambda: page.browser.execute_script("return JSON.stringify(data).includes('1 call on')"),
            "new figures",
        )
    )
    page.in_frame(lambda: page.shows("fuse", "[aria-current]"))
    page.browser.back()
    page.shows("1. quick", "[aria-current]")
    page.in_frame(lambda: page.shows("quick", "#title"), "graphs/1/passes")


def test_every_job_and_every_graph_can_be_reached(page, cluster):
    submit_script(
        cluster,
        """
        for number in range(35):
            troupe.get(troupe.remote(lambda: 1).options(name=f"g{number}").bind().execute())
        """,
    )
    first = page.dashboard.api("jobs/last")["id"]
    (cluster.folder / "nothing").write_text("#!/bin/sh\n")
    (cluster.folder / "nothing").chmod(0o700)
    cluster.run(
        "sh",
        "-c",
        'seq 200 | xargs -P 4 -I _ "$0" submit --detach ./nothing',
        TROUPE,
    )
    page.open("jobs")
    page.shows("Show more", "button")
    page.browser.find_element(By.CSS_SELECTOR, "[data-action=more]").click()
    page.follow(first)
    page.shows("Profile", "a")
    page.open(f"jobs/{first}/graph")
    page.follow("1. g0")
    eventually(lambda: "g34" not in page.draws("g0"), "the first graph")


def test_failed_requests_lead_to_their_errors(page, cluster):
    site = cluster.troupe("submit", OBSERVED, "serve_refusals").stdout.strip()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(12):
        with pytest.raises(urllib.error.HTTPError):
            direct.open(f"{site}/?why=never")
    page.open("serving")
    page.shows("12", "td a")
    page.browser.find_element(By.LINK_TEXT, "12").click()
    page.shows("refuse threw std::out_of_range", "td")
    assert "failed" in cluster.troupe("logs", "refuser").stderr


def test_the_graph_zooms_follows_the_theme_and_opens_down_to_single_calls(page, cluster):
    cluster.troupe("submit", EXAMPLES / "cholesky", "slow")
    open_job(page, "graph")
    page.draws("gemm × 120")

    def of_picture(expression):
        return page.browser.execute_script(
            f"const img = document.querySelector('.drawing img'); return {expression}"
        )

    width = of_picture("img.clientWidth")
    page.browser.find_element(By.CSS_SELECTOR, "[data-action=zoomIn]").click()
    page.browser.execute_async_script("refresh().then(arguments[0])")
    assert of_picture("img.clientWidth") > 1.3 * width
    for _ in range(2):
        page.browser.find_element(By.ID, "theme").click()
        is_dark = page.texts("#theme") == ["Light"]
        assert ("invert" in of_picture("getComputedStyle(img).filter")) == is_dark

    page.follow("Profile")
    page.shows("Stragglers", "#profile")
    slow = page.dashboard.api("jobs/last/profile")["stragglers"][0]["id"]
    page.follow("Passes")

    def open_call():
        page.shows("gemm × 120", ".node")
        page.browser.find_element(By.CSS_SELECTOR, ".node[aria-label=gemm]").send_keys(Keys.ENTER)
        page.shows("Its 120 calls", "#details")
        page.browser.find_element(By.CSS_SELECTOR, "#members button").click()
        assert page.texts("#details h2") == [slow]
        page.browser.find_element(By.CSS_SELECTOR, "#details .link").click()
        assert page.texts("#details h2") != [slow]
        page.shows("Back to its group", "#details")

    page.in_frame(open_call)


def test_search_prefers_a_name_to_an_argument(page, cluster):
    submit_script(
        cluster,
        """
        @troupe.remote
        class Steps:
            def prepare(self, what): pass
            def train(self, x): pass
        steps = Steps.bind()
        prepared = steps.prepare.bind("train")
        troupe.get(steps.train.bind(prepared).execute())
        """,
    )
    open_job(page, "passes/1")

    def search():
        page.shows("executed", "[aria-current]")
        page.browser.find_element(By.ID, "search").send_keys("train", Keys.ENTER)
        assert page.texts("#matches, #details h2") == ["2 found", "train"]

    page.in_frame(search)


def test_a_frozen_node_does_not_hold_up_the_nodes_page(page, cluster):
    frozen = cluster.nodes()[-1]
    page.open("nodes")
    page.shows("3 alive")
    os.kill(frozen["pid"], signal.SIGSTOP)
    try:
        # The node is given up as lost after 15 s, so a page that waited for it would never show this.
        page.shows("silent", "td")
        page.shows(f"node {frozen['id']} does not answer")
    finally:
        os.kill(frozen["pid"], signal.SIGCONT)
    eventually(lambda: "silent" not in page.texts("main")[0], "the node to answer again")


def test_the_calls_of_a_maker_that_has_died_are_interrupted(page, cluster):
    job, gate = start_script(
        cluster,
        """
        @troupe.remote
        def endless(): time.sleep(100)
        @troupe.remote
        def later(x): pass
        @troupe.remote
        class Maker:
            def make(self):
                first = endless.remote()
                self.kept = [later.remote(first) for _ in range(7)]
        maker = Maker.remote()
        troupe.get(maker.make.remote())
        stall()
        troupe.kill(maker)
        time.sleep(100)
        """,
    )
    open_job(page, "graph")
    page.draws("7 waiting")
    gate.release()
    page.draws("7 interrupted")
    cluster.troupe("cancel", "last")
    job.wait()
