import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


class Shell:
    """Runs the real command in a folder of its own."""

    command = (sys.executable, "-m", "handrail")

    def __call__(self, *words, typed="", status=0):
        result = self._run(words, typed)
        assert result.returncode == status, result.stderr
        assert "Traceback" not in result.stderr
        return result

    def _run(self, words, typed):
        return subprocess.run([*self.command, *words], input=typed, capture_output=True, text=True)

    def json(self, *words, status=0):
        return json.loads(self(*words, "--json", status=status).stdout)

    def refuses(self, *words):
        """Bad input gives one line, which is returned, and nothing else."""
        result = self(*words, status=2)
        (line,) = result.stderr.splitlines()
        assert result.stdout == ""
        return line

    def start(self, *words):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([*self.command, *words], text=True, **pipes)

    def propose(self, task="tea"):
        return self.json("run", task)["proposals"][0]

    @property
    def landed(self):
        return [int(line) for line in Path("landed").read_text().split()] if Path("landed").exists() else []


class WarmShell(Shell):
    """Starting Python takes most of a command's time, so each command is forked from one that has started."""

    def __init__(self, warm, scratch):
        self._warm = warm
        self._streams = [scratch / name for name in ("stdin", "stdout", "stderr")]

    def _run(self, words, typed):
        for path, text in zip(self._streams, (typed, "", ""), strict=True):
            path.write_text(text)
        request = {
            "words": words,
            "folder": Path.cwd(),
            "environment": dict(os.environ),
            "streams": self._streams,
        }
        print(json.dumps(request, default=str), file=self._warm.stdin, flush=True)
        status = int(self._warm.stdout.readline())
        return subprocess.CompletedProcess(words, status, *(path.read_text() for path in self._streams[1:]))


@pytest.fixture(scope="module")
def warm():
    program = [sys.executable, Path(__file__).with_name("warm.py")]
    with subprocess.Popen(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield process


@pytest.fixture
def shell(warm, tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HANDRAIL_APP", f"{Path(__file__).with_name('shop.py')}:desk")
    return WarmShell(warm, tmp_path_factory.mktemp("streams"))
