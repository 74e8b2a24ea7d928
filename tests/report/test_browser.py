"""Reports opened in Chromium, which must be on the PATH."""

import shutil

import pytest

import mushstat as ms
from tests.figures import AWKWARD, LONG

pytestmark = [pytest.mark.browser, pytest.mark.filterwarnings("ignore::mushstat.MushstatWarning")]

PHONE, DESKTOP = 320, 1280
# The text of an A4 page, in CSS pixels.
PAPER = 672
SMALL = {"forest": {"trees": 30}, "elastic_net": {"mixture": [0.5, 1]}}


def example():
    train, test = ms.split(ms.datasets.make_mushrooms(30), strata="edibility")
    return ms.fit("edibility ~ .", train, grid=SMALL), test


def awkward_glm():
    data = ms.datasets.make_mushrooms(30)
    data["odor"] = data["odor"].cat.rename_categories([*AWKWARD, LONG, "w" * 120])
    data = data.rename(columns={"edibility": "y" * 90, "bruises": "<script>alert(1)</script>"})
    return ms.fit("y" * 90 + " ~ .", data, "glm"), None


def many_classes():
    data = ms.datasets.make_mushrooms(15, taxa=True)[:300]
    return ms.fit("species ~ odor + bruises + cap_diameter", data, grid=SMALL), None


@pytest.fixture(scope="module", params=[example, awkward_glm, many_classes])
def address(request, tmp_path_factory):
    fit, test = request.param()
    return fit.report(tmp_path_factory.mktemp("report") / "report.html", test).as_uri()


@pytest.fixture(scope="module")
def browser():
    # Only the environment that runs these tests has playwright.
    from playwright.sync_api import sync_playwright

    found = filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"]))
    executable = next(found, None)
    assert executable, "These tests need Chromium on the PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def page(browser):
    with browser.new_context(offline=True) as context:
        yield context.new_page()


def overhang(page):
    return page.evaluate("document.documentElement.scrollWidth - window.innerWidth")


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_a_report_opens_cleanly_and_never_scrolls_sideways(page, address, width):
    complaints, requests = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(address)
    assert complaints == []
    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert overhang(page) <= 0
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) >= 5
    assert min(widths) > 0


def test_a_report_prints_with_nothing_cut_off(page, address):
    page.set_viewport_size({"width": PAPER, "height": 800})
    page.emulate_media(media="print")
    page.goto(address)
    assert overhang(page) <= 0
    assert page.pdf(format="A4").startswith(b"%PDF")
