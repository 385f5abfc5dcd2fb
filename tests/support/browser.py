"""Fixtures for real Chromium."""

import shutil

import pytest

CHROMIUM = shutil.which("chromium")
_OWN = ("file:", "data:", "blob:", "about:", "http://127.0.0.1:", "http://localhost:")


@pytest.fixture(scope="module")
def browser():
    """Playwright's event loop ends with the module."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=CHROMIUM)
        yield launched
        launched.close()


@pytest.fixture
def page(browser):
    """Fails its test on a script error, or on a request to another host, which is never sent."""
    context, faults = browser.new_context(viewport={"width": 1280, "height": 900}), []

    def refuse(route):
        faults.append(f"asked for {route.request.url}")
        route.abort()

    context.route(lambda url: not url.startswith(_OWN), refuse)
    context.on("weberror", lambda error: faults.append(str(error.error)))
    yield context.new_page()
    context.close()
    assert not faults
