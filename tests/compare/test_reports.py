import csv
import shutil

import pytest
from kit import agent, done
from markdown_it import MarkdownIt

from handrail import Coordinator
from handrail.compare import Case, compare

MARKUP = "=1+1 <b id=mine>bold</b> | [link](page.html) \x1b[2J"


@pytest.fixture
def reports(tmp_path):
    def saying(text):
        return Coordinator([agent("speaker", lambda context: done(text))])

    flows = {MARKUP: saying(MARKUP), "b": saying("yes")}
    compare(flows, [Case(MARKUP, "yes", kind=MARKUP, id=MARKUP), Case("Sure?", "no")], out=tmp_path)
    return tmp_path


def test_text_stays_text_in_markdown_and_csv(reports):
    markdown = (reports / "report.md").read_text()
    assert markdown.startswith("# Comparison\n\n**Inconclusive")
    html = MarkdownIt().enable("table").render(markdown)
    assert "<b " not in html and "<a " not in html and "\x1b" not in html
    assert "<td>=1+1 &lt;b id=mine&gt;bold&lt;/b&gt; | [link](page.html)" in html
    with (reports / "runs.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["correct"] for row in rows] == ["False", "False", "True", "False"]
    assert {rows[0][name][:5] for name in ("flow", "case", "answer")} == {"'=1+1"}


def test_the_page_works_alone_in_a_browser(reports, missing):
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or missing("Chromium is not installed.")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((reports / "report.html").as_uri())
        assert requests == [(reports / "report.html").as_uri()]
        assert page.inner_text("h1").startswith("Inconclusive")
        assert page.locator("#mine").count() == 0
        assert page.locator(".plots svg").first.locator("title").count() == 2

        page.locator(".grid td a", has_text="correct").click()
        assert page.locator("details[open] .answer").all_inner_texts() == ["yes"]

        colours = set()
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            colours.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert len(colours) == 2
        page.set_viewport_size({"width": 375, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
