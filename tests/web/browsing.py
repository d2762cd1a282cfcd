"""A real Chromium, signed in to the `site` fixture's server."""

import shutil
from functools import cache

import pytest
from playwright.sync_api import expect, sync_playwright

from handrail.web.tokens import RIGHTS

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser(missing):
    """Gives a window with scripts or one without. Each is opened once, because that takes a second."""
    program = (
        shutil.which("chromium") or shutil.which("chromium-browser") or missing("Chromium is not on PATH")
    )
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=QUIET)

        @cache
        def window(with_script):
            context = chromium.new_context(java_script_enabled=with_script)
            context.new_page()  # a window closes with its last tab
            return context

        yield window


@pytest.fixture
def visit(browser, site):
    """Opens tabs of one signed-in browser. Any script error, policy breach or outside request fails the test."""
    tabs, faults = [], []

    def open_tab(path="/", with_script=True):
        window = browser(with_script)
        if not tabs:
            window.clear_cookies()
            window.request.post(
                f"{site.url}/sign-in", form={"token": site.tokens.create("ops", RIGHTS)}, max_redirects=0
            )
        tab = window.new_page()
        tabs.append(tab)
        tab.on("pageerror", faults.append)
        tab.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        tab.on("request", lambda request: request.url.startswith(site.url) or faults.append(request.url))
        if path:
            tab.goto(site.url + path)
        return tab

    yield open_tab
    for tab in tabs:
        tab.close()
    assert faults == []


def press(place, name):
    """Without waiting out the moment for which a page ignores clicks, which has a test of its own."""
    button = place.get_by_role("button", name=name).first
    button.evaluate("() => document.getAnimations().forEach(animation => animation.finish())")
    button.click()
