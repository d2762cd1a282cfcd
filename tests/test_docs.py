"""The manual's Python examples run as printed, and its links lead somewhere.

A page's `python` blocks share a namespace. What one prints is in a `text` block straight after it, or in its
`# >` comments.
"""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

from handrail import ModelError

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```(python|py)\n(.*?)^```\n(?:\n```text\n(.*?)^```$)?", re.DOTALL | re.MULTILINE)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if EXAMPLE.search(p.read_text())], ids=lambda page: page.name
)
def test_the_examples_run_as_printed(page, tmp_path, monkeypatch, capsys, missing):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for fence, source, printed in EXAMPLE.findall(page.read_text()):
        code = compile(
            source, page.name, "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT if fence == "py" else 0
        )
        if fence == "python":
            try:
                exec(code, namespace)
            except ModelError as error:
                missing(str(error))
            output = capsys.readouterr().out
            printed += "".join(re.findall(r"^# > (.*\n)", source, re.MULTILINE))
            assert not printed or output == printed


@each_page
def test_the_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_the_readmes_example_can_be_approved_by_a_second_process(tmp_path):
    lines = EXAMPLE.search(PAGES[0].read_text())[2].splitlines()
    start = next(number for number, line in enumerate(lines) if "desk.execute(" in line)
    for part, expected in ((lines[start : start + 1], "waiting"), (lines[start + 1 :], "completed")):
        program = "\n".join([*lines[:start], *part, "print(run.status)"])
        result = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
        assert result.stdout.split()[-1:] == [expected], result.stderr
