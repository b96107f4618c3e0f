"""The dashboard, in a browser and as an API."""

from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

from harness import EXAMPLES, eventually
from lasting import kill
from observing import MARKUP, OBSERVED, Dashboard, start_gated
from serving import sites_in


def test_it_follows_a_job_to_its_end_and_sees_a_node_die(page, cluster):
    page.open("jobs")
    page.shows("No job has run yet")
    job, gate = start_gated(cluster, "varied")
    name = page.dashboard.api("jobs/last")["id"]
    page.follow(name)
    page.shows("running", "h1")
    page.shows("stall has been running", ".chain")
    page.shows(MARKUP, "td")
    page.check("job")

    page.follow(page.dashboard.api("jobs/last")["failures"][0]["id"])
    page.shows("refuse threw std::out_of_range", "#error")
    page.shows(MARKUP, "#error")
    page.shows(f"about to refuse {MARKUP}", ".log")
    page.check("failure")

    page.open(f"jobs/{name}/graph")
    page.draws("done", "running", "waiting", "failed")
    page.check("graph")
    for view, text in [("actors", MARKUP), ("objects", "the result of load at"), ("nodes", "stall")]:
        page.follow(view.capitalize())
        page.shows(text, "td")
        page.check(view)

    page.open(f"jobs/{name}/log")
    page.shows(MARKUP, ".log")
    gate.release()
    assert job.wait() == 0
    page.shows("the end", ".log")
    page.shows("succeeded", "h1")
    page.check("log")

    page.follow("Timeline")
    page.shows("", "canvas")
    page.browser.find_element(By.TAG_NAME, "canvas").send_keys("n")
    page.shows("load (", "[aria-live]")
    page.check("timeline")

    page.follow("Passes")
    page.shows("", "iframe")
    page.browser.switch_to.frame(0)
    page.shows("executed", "[aria-current]")
    page.browser.find_element(By.CSS_SELECTOR, "nav button").click()
    for _ in page.texts("nav button"):
        if not page.texts("[aria-current]")[0].startswith("fuse"):
            ActionChains(page.browser).send_keys(Keys.ARROW_RIGHT).perform()
    page.shows("After: fuse", ".pane h2")
    page.browser.switch_to.default_content()
    page.check("passes")

    page.follow("Jobs")
    page.shows("succeeded", "td")
    page.check("jobs")
    page.follow("Nodes")
    page.shows("3 alive")
    kill(cluster.nodes()[-1])
    page.shows("dead", "td")
    page.browser.find_element(By.ID, "theme").send_keys(Keys.SPACE)
    page.browser.refresh()
    page.shows("Light", "#theme")
    page.check("nodes-dark")
    page.browser.find_element(By.ID, "theme").click()


def test_it_shows_pipelines_deployments_and_graphs(page, cluster, ring):
    start_gated(cluster, "stalled_reader")
    page.open("pipelines")
    page.shows("Window 2", "th")
    page.shows("1,000", "td")
    page.check("pipelines")

    site = sites_in(cluster.troupe("submit", OBSERVED, "serve_batches").stdout)[0]
    request_ids = [site.get(f"/?ms={each}").headers["X-Request-Id"] for each in (0, 20, 50)]
    page.follow("Serving")
    page.shows(request_ids[-1], "td")
    page.shows("1 of 1", "td")
    page.check("serving")
    page.follow("sleeper")
    page.shows("has 1 of 1 replicas up", ".chain")
    page.check("explain")

    cluster.troupe("graph", "serve", "loop", ring, "--replicas", "2")
    page.follow("Graphs")
    page.shows("loop", "h2")
    assert len(page.texts("tbody tr")) == 6
    page.check("graphs")


def test_nothing_is_served_without_the_token_or_under_another_name(cluster):
    ports = cluster.listening_ports()
    dashboard = Dashboard(cluster)
    assert dashboard.host == "127.0.0.1"
    assert len(cluster.listening_ports()) == len(ports) + 1
    for path in ("/", "/api/nodes", "/metrics", "/nowhere", "/?token=", f"/?token={dashboard.token[:-1]}"):
        assert dashboard.get(path).status == 401
    inside = f"/api/nodes?token={dashboard.token}"
    assert [
        dashboard.get(inside, Host=each).status
        for each in ("localhost:1", "example.com", "localhost.example.com")
    ] == [200, 403, 403]
    assert dashboard.ask("POST", inside).status == 405
    assert dashboard.exchange(b"\x00nonsense\r\n\r\n").startswith(b"HTTP/1.1 400 ")
    assert [dashboard.fetch(each).status for each in ("/api/jobs/zz", "/api/what", "/api/explain/zz")] == [
        404
    ] * 3
    cluster.troupe("submit", EXAMPLES / "two_models")
    assert [
        dashboard.fetch(f"/api/jobs/last/{each}").status
        for each in ("log?after=0", "log?after=soon", "log?after=-1", "graphs/one", "graphs/99")
    ] == [200, 400, 400, 400, 404]
    assert (cluster.home / "dashboard.json").stat().st_mode & 0o777 == 0o600
    assert not any(dashboard.token in " ".join(each.command()) for each in cluster.processes())


def test_it_comes_back_with_the_head_at_the_same_address_and_ends_with_the_cluster(cluster):
    dashboard = Dashboard(cluster)
    assert Dashboard(cluster).address == dashboard.address
    kill(cluster.head())
    eventually(lambda: not dashboard.is_listening(), "it to end with the head")
    cluster.troupe("start")
    eventually(dashboard.is_listening, "it to come back")
    eventually(lambda: sum(each["alive"] for each in dashboard.api("nodes")["nodes"]) == 3, "every node")
    cluster.troupe("stop")
    assert not cluster.processes()
