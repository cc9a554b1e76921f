"""What the tests of HTML reports share."""

import re

import pytest

from browser import PROGRAM, Browser
from figures import COLLISIONS

MOST_BYTES = 2_000_000


@pytest.fixture(scope="module", name="browser")
def browser_fixture(tmp_path_factory):
    if not PROGRAM:
        pytest.skip("Chromium is not installed")
    browser = Browser(tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


def assert_sound(browser, page):
    """What holds for every page: it is alone, well formed, and legible on a phone too."""
    browser.open(page)
    assert browser.requests == [page.as_uri()] and browser.complaints == []
    assert browser("document.querySelectorAll('script, [id], [src], body [href]').length") == 0
    assert page.stat().st_size < MOST_BYTES
    assert not re.search(r"\b(nan|inf)\b|\(null\)", page.read_text(encoding="utf-8"))
    for width in (360, 1000):
        browser.emulate(width)
        assert browser(COLLISIONS) == []


def show(jobwatt, browser, path, *options):
    page = jobwatt.folder / "page.html"
    done = jobwatt("report", path, "--format", "html", "-o", page, *options)
    assert done.returncode == 0, done.stderr
    assert_sound(browser, page)
    return browser("document.body.innerText")
