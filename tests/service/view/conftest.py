import shutil

import pytest

from tests.service.view.examples import FORMULA, SAVINGS, hostile_rows, viewed

OFFLINE_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PATIENCE_MS = 60_000


@pytest.fixture(scope="session")
def hostile_job():
    return viewed(hostile_rows(), include=[FORMULA], evaluate=True, **SAVINGS)


# Playwright keeps an event loop running in this thread, which other tests must not find there.
@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE_FLAGS)


@pytest.fixture
def tab(browser, request):
    """Fails the test if the page logged anything, raised an error or opened an alert."""
    from tests.service.view.browsing import Tab

    with browser.new_context(viewport={"width": 1280, "height": 900}, **getattr(request, "param", {})) as context:
        context.set_default_timeout(PATIENCE_MS)
        yield (opened := Tab(context.new_page()))
        assert opened.complaints == []
