"""The dashboard in a browser. TROUPE_SCREENSHOTS names a folder to save each view in."""

import os
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from selenium.webdriver import Keys
from selenium.webdriver.common.by import By

from harness import eventually
from observing import Dashboard


class Page:
    def __init__(self, browser, dashboard):
        self.browser, self.dashboard = browser, dashboard

    def open(self, link=""):
        self.browser.get(f"{self.dashboard.address}#/{link}")

    def texts(self, selector):
        """All at once, since the page may change between two questions."""
        return self.browser.execute_script(
            "return [...document.querySelectorAll(arguments[0])]"
            ".map((each) => each.src ?? each.innerText ?? each.textContent)",
            selector,
        )

    def shows(self, text, selector="main"):
        eventually(
            lambda: any(text in unquote(each) for each in self.texts(selector)), f"'{text}' in {selector}"
        )

    def draws(self, *wanted):
        """Waits for a picture with these lines of text, and returns all its lines."""

        def lines():
            pictures = [
                ElementTree.fromstring(unquote(each.partition(",")[2])) for each in self.texts(".drawing img")
            ]
            found = [text.text.strip() for each in pictures for text in each.iterfind(".//{*}text")]
            return set(wanted) <= set(found) and found

        return eventually(lines, f"a picture with {wanted}")

    def in_frame(self, act, showing=""):
        """A new graph gets a new frame, so `showing` names the end of the address that is wanted."""
        self.shows(showing, "iframe")
        self.browser.switch_to.frame(0)
        try:
            act()
        finally:
            self.browser.switch_to.default_content()

    def follow(self, text):
        self.shows(text, "a")
        self.browser.find_element(By.PARTIAL_LINK_TEXT, text).send_keys(Keys.ENTER)

    def check(self, name):
        """It fits a desk and a phone, and holds no markup of a job's."""
        folder = os.environ.get("TROUPE_SCREENSHOTS")
        for size, width in [("narrow", 390), ("wide", 1280)]:
            metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
            self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
            self.browser.execute_async_script("refresh().then(() => requestAnimationFrame(arguments[0]))")
            assert self.browser.execute_script("return document.documentElement.scrollWidth") <= width, name
            if folder:
                self.browser.save_screenshot(str(Path(folder) / f"{name}-{size}.png"))
        assert self.browser.title.startswith("troupe")
        assert not self.texts("img[src=x]")


@pytest.fixture
def page(browser, cluster):
    yield Page(browser, Dashboard(cluster))
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    problems = browser.get_log("browser")
    browser.get("about:blank")
    assert problems == []
