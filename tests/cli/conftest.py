import json
import subprocess
import sys
from pathlib import Path

import pytest


class Shell:
    """Runs the real command in a folder of its own."""

    command = (sys.executable, "-m", "handrail")

    def __call__(self, *words, typed="", status=0):
        result = subprocess.run([*self.command, *words], input=typed, capture_output=True, text=True)
        assert result.returncode == status, result.stderr
        assert "Traceback" not in result.stderr
        return result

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


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HANDRAIL_APP", f"{Path(__file__).with_name('shop.py')}:desk")
    return Shell()
