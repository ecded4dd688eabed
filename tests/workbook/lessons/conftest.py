"""Real browsers, driven by Selenium. Nothing is downloaded, and neither can look up a host."""

import base64
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.common.print_page_options import PrintOptions

TOOLS = Path(__file__).parents[3] / ".tools" / "geckodriver" / "bin"  # where .ci/run puts it

# Whatever reaches past the window, or past the box that holds it, or can be scrolled within one.
CUT = """
const edge = document.documentElement.clientWidth + 0.5;
return [...document.body.querySelectorAll(":not(math *, pre *)")].filter(each => {
  const box = each.getBoundingClientRect();
  const clips = getComputedStyle(each).overflowX != "visible" || each.matches("td, th, pre");
  return box.width && (box.left < -0.5 || box.right > edge
    || clips && each.scrollWidth > each.clientWidth + 1);
}).map(each => `${each.tagName}: ${each.textContent.slice(0, 60)}`);
"""


def program(*names):
    places = os.pathsep.join([os.environ["PATH"], str(TOOLS)])
    for name in names:
        if path := shutil.which(name, path=places):
            return path
    pytest.skip(f"put {names[0]} on PATH, as .ci/run does, to test the pages with it")


def chromium(dark):
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium", "chromium-browser")
    options.enable_bidi = True
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync disable-dev-shm-usage"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    flags += f" blink-settings=preferredColorScheme={int(not dark)}"
    for flag in [*flags.split(), "host-resolver-rules=MAP * ~NOTFOUND"]:
        options.add_argument(f"--{flag}")
    return webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver")))


def firefox(dark):
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox", "firefox-esr")
    options.enable_bidi = True
    options.add_argument("-headless")
    for name, value in {
        "network.dns.disabled": True,
        "datareporting.policy.dataSubmissionEnabled": False,
        "toolkit.telemetry.enabled": False,
        "dom.ipc.processPrelaunch.enabled": False,
        "layout.css.prefers-color-scheme.content-override": int(not dark),
    }.items():
        options.set_preference(name, value)
    return webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver")))


class Browser:
    def __init__(self, driver):
        self.driver, self.run, self.path = driver, driver.execute_script, None

    def open(self, path, width):
        """A page that is open already is only resized, which costs far less."""
        if path != self.path:
            self.driver.get(path.as_uri())
            self.path = path
        self.driver.browsing_context.set_viewport(
            context=self.driver.current_window_handle, viewport={"width": width, "height": 800}
        )
        assert self.run("return innerWidth") == width

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def each(self, selector, expression="e.textContent"):
        """The value of a JavaScript expression in `e`, for each element."""
        found = "[...document.querySelectorAll(arguments[0])]"
        return self.run(f"return {found}.map(e => {expression})", selector)

    def cut(self):
        return self.run(CUT)

    def print(self, path):
        """Print on A4, at full size, and return the text of the PDF."""
        reader, options = program("pdftotext"), PrintOptions()
        options.set_page_size(PrintOptions.A4)
        options.shrink_to_fit = False
        path.write_bytes(base64.b64decode(self.driver.print_page(options)))
        inside = ["-x", "0", "-y", "0", "-W", "595", "-H", "842"]
        return subprocess.check_output([reader, "-raw", *inside, path, "-"], encoding="utf-8")


@pytest.fixture(scope="module", params=[chromium, firefox])
def browser(request):
    """Its reader prefers dark pages."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SE_OFFLINE", "true")
        patch.setenv("SE_AVOID_STATS", "true")
        with request.param(dark=True) as driver:
            yield Browser(driver)
