"""Builds both distributions in a scratch folder. Installs handrail-slim, and checks its size and that it works."""

import os
import re
import subprocess
import sys
import tempfile
import venv
import zipfile
from pathlib import Path

MOST_MEGABYTES = 25
HERE = Path(__file__).parent
REPOSITORY = HERE.parents[1]
NEED_MORE = [
    ["handrail", "study", "Plan for my exam next week"],
    ["handrail", "ask", "Can I get a refund?"],
    ["handrail", "compare"],
    ["handrail", "serve"],
    ["python", "-c", "import handrail.compare"],
    ["python", "-c", "import handrail.connectors"],
    ["python", "-c", "import handrail; handrail.load_model('local').ask('Hello')"],
    ["python", "-c", "import handrail; handrail.Router({'a': ['yes'], 'b': ['no']}).classify('yes')"],
]


def build(project: Path, folder: Path) -> set[str]:
    """Build a source archive and a wheel from that, as packagers do, and return the wheel's source files."""
    subprocess.run([sys.executable, "-m", "build", "--quiet", "--outdir", folder, project], check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        return {name for name in wheel.namelist() if name.startswith("handrail/")}


def install(folder: Path) -> tuple[float, float]:
    """Return the megabytes of the installed packages, and of the bytecode that pip caches beside them."""
    venv.create(folder / "venv", symlinks=True)
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    into = ["--python", folder / "venv/bin/python", "install", "-c", REPOSITORY / "requirements-dev.txt"]
    subprocess.run([*pip, *into, *folder.glob("*.whl")], check=True)
    files = [path for path in (folder / "venv/lib").rglob("*") if path.is_file()]
    bytecode = sum(path.stat().st_size for path in files if path.suffix == ".pyc")
    return (sum(path.stat().st_size for path in files) - bytecode) / 1e6, bytecode / 1e6


def run(folder: Path, program: str, *arguments: str) -> subprocess.CompletedProcess[str]:
    environment = {"HANDRAIL_HOME": str(folder / "home"), "HF_HUB_OFFLINE": "1", "PATH": os.defpath}
    command = [folder / "venv/bin" / program, *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, input="")


def problems(folder: Path) -> list[str]:
    found = []
    if differing := build(HERE, folder) ^ build(REPOSITORY, folder / "full"):
        found.append(f"Only one of the two wheels has {sorted(differing)}.")
    megabytes, bytecode = install(folder)
    print(f"handrail-slim installs in {megabytes:.1f} MB, and pip caches {bytecode:.1f} MB of bytecode.")
    if megabytes >= MOST_MEGABYTES:
        found.append(f"That is not under {MOST_MEGABYTES} MB.")
    example = re.findall(r"```python\n(.*?)```", (REPOSITORY / "README.md").read_text(), re.DOTALL)[0]
    for command in (["python", "-c", example], ["handrail", "pending"], ["handrail", "--version"]):
        done = run(folder, *command)
        if done.returncode or not done.stdout:
            found.append(f"{command[:2]} failed: {done.stderr}")
    for command in NEED_MORE:
        said = run(folder, *command).stderr.strip().rpartition("\n")[2]
        if 'pip install "./packaging/slim[' not in said:
            found.append(f"{command} does not say what to install: {said}")
    return found


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit("\n".join(problems(Path(scratch))) or 0)
