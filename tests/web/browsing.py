"""A real Chromium, signed in to the `site` fixture's server."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from handrail.web.tokens import RIGHTS

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser(missing):
    program = (
        shutil.which("chromium") or shutil.which("chromium-browser") or missing("Chromium is not on PATH")
    )
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser, site):
    """Opens tabs of one signed-in browser. Any script error, policy breach or outside request fails the test."""
    contexts, faults = [], []

    def open_tab(path="/", **options):
        if not contexts:
            contexts.append(browser.new_context(base_url=site.url, **options))
            contexts[0].request.post("/sign-in", form={"token": site.tokens.create("ops", RIGHTS)})
        tab = contexts[0].new_page()
        tab.on("pageerror", faults.append)
        tab.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        tab.on("request", lambda request: request.url.startswith(site.url) or faults.append(request.url))
        tab.goto(path)
        return tab

    yield open_tab
    contexts[0].close()
    assert faults == []


def press(place, name):
    place.get_by_role("button", name=name).first.click()
