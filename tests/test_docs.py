"""The manual's examples run as printed, and its links lead somewhere.

The language of a fenced block says how it is checked:

- `python` is run, in a namespace that the whole page shares. What it prints must be in its `# >` comments, or in a
  `text` block straight after it. If its first line is a comment such as `# desk.py`, it is saved, and not run.
- `console` is a transcript. Its commands are run, and must print what it shows, where `...` stands for any text.
- `py` is an excerpt. Its lines must all be in one of the programs under `examples/`, which other tests run.
- `sh` has commands that need a server or a model. Their `handrail` commands and options must exist.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import public_surface
import pytest

from handrail import ModelError

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [README, *MANUAL, ROOT / "benchmarks/README.md"]
# A chat model's words differ between machines, so these pages' transcripts are checked as `sh` blocks are.
SHOW_A_CHAT_MODEL = {"study.md", "support-desk.md"}

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```\n(?:\n```text\n(.*?)^```$)?", re.DOTALL | re.MULTILINE)
RUN_ID = r"\b[0-9a-f]{12}\b"
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, *languages):
    return [block for block in BLOCK.findall(page.read_text()) if block[0] in languages]


def run_python(source, printed, namespace, capsys):
    if name := re.match(r"# (\w+\.py)\n", source):
        Path(name[1]).write_text(source)
        return
    exec(source, namespace)
    assert capsys.readouterr().out == printed + "".join(re.findall(r"^# > (.*\n)", source, re.MULTILINE))


def is_from_an_example(excerpt):
    lines = {line.strip() for line in excerpt.splitlines()} - {"..."}
    programs = (path.read_text().splitlines() for path in ROOT.glob("examples/**/*.py"))
    return any(lines <= {line.strip() for line in program} for program in programs)


class Terminal:
    """Plays a page's transcripts. It learns which real run each id on the page stands for."""

    def __init__(self):
        self.environment = os.environ | {"COLUMNS": "200"}
        self.environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"
        self.real_ids = {}

    def play(self, transcript):
        for entry in re.split(r"^\$ ", transcript, flags=re.MULTILINE)[1:]:
            command, _, shown = entry.partition("\n")
            if setting := re.fullmatch(r"export (\w+)=(\S+)", command):
                self.environment[setting[1]] = setting[2]
            elif command.startswith("unset "):
                del self.environment[command.removeprefix("unset ")]
            else:
                self.check(self.with_real_ids(command), shown)

    def check(self, command, shown):
        answers = "".join(re.findall(r"\(y/n\): (\w+\n)", shown))
        done = subprocess.run(
            command, shell=True, input=answers, env=self.environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        for shown_id, real_id in zip(ids_in(shown), ids_in(done.stdout), strict=False):
            self.real_ids.setdefault(shown_id, real_id)
        parts = (re.escape(part.strip()) for part in single_spaced(self.with_real_ids(shown)).split("..."))
        assert re.fullmatch(".*".join(parts), single_spaced(done.stdout)), f"{command}\n{done.stdout}"

    def with_real_ids(self, text):
        return re.sub(RUN_ID, lambda found: self.real_ids.get(found[0], found[0]), text)


def ids_in(text):
    return dict.fromkeys(re.findall(RUN_ID, text))


def single_spaced(text):
    return " ".join(text.split())


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python", "py", "console")], ids=lambda page: page.name
)
def test_the_examples_run_as_printed(page, tmp_path, monkeypatch, capsys, missing):
    monkeypatch.chdir(tmp_path)
    namespace, terminal = {"__name__": "__main__"}, Terminal()
    for language, source, printed in blocks(page, "python", "py", "console"):
        if language == "py":
            assert is_from_an_example(source), source
        elif language == "python":
            try:
                run_python(source, printed, namespace, capsys)
            except ModelError as error:
                missing(str(error))
        elif page.name not in SHOW_A_CHAT_MODEL:
            terminal.play(source)


def commands_on(page):
    """The words of each `handrail` command in the page's blocks and sentences, up to any `--`."""
    lines = re.findall(r"`(handrail [^`]+)`", page.read_text())
    for _, source, _ in blocks(page, "sh", "console"):
        lines += re.findall(r"^(?:\$ )?(handrail .*)", source.replace("\\\n", ""), re.MULTILINE)
    return [shlex.split(line.partition(" -- ")[0].removesuffix(" --"), comments=True) for line in lines]


@pytest.fixture(scope="module")
def options_of():
    return dict(public_surface.commands())


@each_page
def test_the_commands_and_their_options_exist(page, options_of):
    for words in commands_on(page):
        if words[1] == "COMMAND":
            continue
        name = " ".join(words[:3]) if " ".join(words[:3]) in options_of else " ".join(words[:2])
        assert name in options_of, words
        given = {word.partition("=")[0] for word in words if word.startswith("--")}
        assert given <= {*options_of[name], "--help"}, words


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_the_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text()):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_lists_every_page():
    assert [page.name for page in MANUAL if f"docs/{page.name}" not in README.read_text()] == []


def test_the_readmes_example_can_be_approved_by_a_second_process(tmp_path):
    lines = blocks(README, "python")[0][1].splitlines()
    start = next(number for number, line in enumerate(lines) if "desk.execute(" in line)
    for part, expected in ((lines[start : start + 1], "waiting"), (lines[start + 1 :], "completed")):
        program = "\n".join([*lines[:start], *part, "print(run.status)"])
        result = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
        assert result.stdout.split()[-1:] == [expected], result.stderr
