"""The page that `--format html` writes, in a real browser. TROUPE_SCREENSHOTS names a folder for pictures."""

import json
import os
from pathlib import Path

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.common.by import By

from harness import DAG_SCENARIOS, EXAMPLES, eventually

HOSTILE = '</script><script>document.title="broken"</script> "\\ <!-- <img src=x> 模型\nsecond line'


class Viewer:
    def __init__(self, browser, file):
        self.browser = browser
        browser.get(file.as_uri())

    def all(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def go_to(self, step):
        self.one(f"[data-step={step}]").click()

    def names_by_pane(self):
        return [
            sorted(
                shape.get_attribute("aria-label")
                for shape in pane.find_elements(By.CSS_SELECTOR, ".node")
                if shape.is_displayed()
            )
            for pane in self.all(".pane")
        ]

    def node(self, name):
        return self.all(f'.node[aria-label="{name}"]')[-1]

    def keep_picture(self, name):
        if folder := os.environ.get("TROUPE_SCREENSHOTS"):
            self.browser.save_screenshot(str(Path(folder) / f"{name}.png"))


@pytest.fixture
def view(browser, cluster):
    def open_viewer(*command, options=()):
        cluster.troupe("submit", *command)
        cluster.troupe("dump", "last", *options, "-o", "viewer.html")
        return Viewer(browser, cluster.folder / "viewer.html")

    yield open_viewer
    # A script's error lands here, and so does any attempt to load something.
    assert browser.get_log("browser") == []


def test_it_steps_through_the_passes_with_before_and_after_side_by_side(view):
    page = view(EXAMPLES / "constant_folding", "50")
    assert page.one("[aria-current]").text == "executed"
    page.go_to("built")
    assert page.names_by_pane() == [["a", "add", "input", "matmul", "mean", "x"]]

    ActionChains(page.browser).send_keys(Keys.ARROW_RIGHT).perform()
    assert "nothing changed" in page.one("#notes").text
    ActionChains(page.browser).send_keys(Keys.ARROW_RIGHT).perform()
    assert "fold_constants ran: 1 added, 51 replaced" in page.one("#notes").text
    assert page.names_by_pane() == [
        ["a", "add", "input", "matmul", "mean", "x"],
        ["a", "add", "input", "mean", "x"],
    ]
    before, after = page.all(".pane")
    assert before.rect["x"] + before.rect["width"] <= after.rect["x"] + 1
    assert "matmul × 50" in before.text

    page.node("mean").click()
    assert "matmul_49 constant_folding.cpp:" in page.one("#details").text
    page.keep_picture("passes")

    page.one("#expand").click()
    page.one("#search").send_keys("matmul_2", Keys.ENTER)
    assert page.one("#matches").text == "14 found"  # 11 products, 2 that read them, and the constant.
    page.one("#use-as-root").click()
    assert page.names_by_pane()[0] == ["a", "matmul", "matmul_1", "matmul_2"]
    page.keep_picture("expanded")


def test_any_node_becomes_the_root_and_shows_its_run(view):
    page = view(EXAMPLES / "two_models")
    page.keep_picture("executed")
    page.node("m1_output").click()
    assert "Ran on" in page.one("#details").text
    page.one("#use-as-root").click()
    assert page.names_by_pane() == [["input", "m1", "m1_output", "x"]]
    page.keep_picture("root")
    page.one("#whole").click()
    assert len(page.names_by_pane()[0]) == 9


def test_it_pans_zooms_and_fits(view):
    page = view(EXAMPLES / "two_models")
    shape = page.node("m1_output")
    fitted = shape.rect
    ActionChains(page.browser).drag_and_drop_by_offset(shape, 60, 40).perform()
    assert (shape.rect["x"] - fitted["x"], shape.rect["y"] - fitted["y"]) == pytest.approx((60, 40), abs=2)
    assert not page.one("#details").is_displayed()

    page.one("#zoom-in").click()
    assert shape.rect["width"] > 1.2 * fitted["width"]
    page.one("#fit").click()
    assert shape.rect == pytest.approx(fitted, abs=1)
    ActionChains(page.browser).scroll_from_origin(ScrollOrigin.from_element(shape), 0, 100).perform()
    eventually(lambda: shape.rect["width"] < 0.9 * fitted["width"], "the wheel to zoom out")


def test_it_compares_two_jobs(view, cluster):
    cluster.troupe("submit", EXAMPLES / "two_models")
    (earlier,) = json.loads(cluster.troupe("list", "jobs", "--json").stdout)["jobs"]
    page = view(EXAMPLES / "two_models", options=["--against", earlier["id"]])
    assert [len(names) for names in page.names_by_pane()] == [9, 9]
    assert " before" in page.node("combine").text
    page.keep_picture("against")


def test_a_hostile_name_stays_text(view):
    page = view(DAG_SCENARIOS, "named", HOSTILE)
    assert page.one("h1").get_attribute("textContent") == HOSTILE
    page.all(".node")[-1].click()
    assert page.one("#details h2").get_attribute("textContent") == HOSTILE
    assert (len(page.all("script")), len(page.all("img"))) == (2, 0)
    assert page.browser.title.endswith("troupe")
    page.keep_picture("hostile")
