import ast
import re
import runpy
from importlib import import_module
from pathlib import Path

import public_surface
import pytest

ROOT = Path(__file__).parents[1]
CODE_BLOCK = re.compile(r"^```(?:python|py)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
COPIED_FROM = [*sorted(ROOT.glob("examples/**/*.py")), ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PRINTS = {
    "quality_review": [
        "triage -> billing -> review -> billing -> review",
        "We have refunded the second charge on order A-17.",
    ],
    "coding_team": [
        "planner -> coder -> senior -> tester",
        "def double(n): return 2 * n",
        "{'planner': 1, 'coder': 2, 'senior': 1, 'tester': 0}",
    ],
    "research": ["email: 26 hours on average", "chat: 2 hours on average", "No data: KeyError: 'phone'"],
}


@pytest.mark.parametrize("name", PRINTS)
def test_the_example_prints_what_it_should(name, capsys):
    runpy.run_path(ROOT / "examples" / f"{name}.py", run_name="__main__")
    assert capsys.readouterr().out.splitlines() == PRINTS[name]


def names_used(source):
    """The full name of all that the code imports, and of each attribute that it takes from those."""
    nodes = list(ast.walk(ast.parse(source)))
    imported = {}
    for node in nodes:
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            name = f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
            imported[alias.asname or alias.name] = name
            yield name
    for node in nodes:
        if (
            isinstance(node, ast.Attribute)
            and imported.get(ast.unparse(node.value)) in public_surface.MODULES
        ):
            yield f"{imported[ast.unparse(node.value)]}.{node.attr}"


def private_names(source):
    modules = public_surface.MODULES
    public = {*modules, *(f"{module}.{name}" for module in modules for name in import_module(module).__all__)}
    return [name for name in names_used(source) if name.startswith("handrail.") and name not in public]


@pytest.mark.parametrize("path", COPIED_FROM, ids=lambda path: path.name)
def test_code_that_users_copy_has_only_public_names(path):
    text = path.read_text()
    assert private_names(text if path.suffix == ".py" else "\n".join(CODE_BLOCK.findall(text))) == []


@pytest.mark.parametrize(
    "source",
    [
        "from handrail.files.paths import home",
        "from handrail.runtime.coordinator import Coordinator",
        "import handrail.files",
        "import handrail as h; h.files.paths.home()",
    ],
)
def test_a_private_name_is_noticed(source):
    assert private_names(source)
