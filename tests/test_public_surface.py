"""What is public is promised for good, so a change to it must be deliberate, and documented."""

from importlib import import_module
from pathlib import Path

import public_surface

DOCS = Path(__file__).parents[1] / "docs"


def test_the_api_and_the_flags_are_as_pinned():
    """After adding to them, run `make surface`. Nothing may be taken out, or made to mean something else."""
    assert public_surface.lines() == Path(__file__).with_name("public_surface.txt").read_text().splitlines()


def test_the_reference_has_every_public_name():
    page = (DOCS / "api.md").read_text()
    names = [name for module in public_surface.MODULES for name in import_module(module).__all__]
    assert [name for name in names if f"`{name}" not in page] == []


def test_the_reference_has_every_command_and_flag():
    rows = (DOCS / "cli.md").read_text().splitlines()
    (_, common), *commands = public_surface.commands()
    assert [flag for flag in common if not any(f"`{flag}" in row for row in rows)] == []
    for name, words in commands:
        row = next((row for row in rows if row.startswith(f"| `{name.removeprefix('handrail ')}")), "")
        assert row, name
        assert [
            word for word in words if word.startswith("--") and word not in common and word not in row
        ] == []
