"""What is public is promised for good, so a change to it must be deliberate, and documented."""

import re
from importlib import import_module
from pathlib import Path

import public_surface
import typer

from handrail.cli import build

DOCS = Path(__file__).parents[1] / "docs"


def test_the_api_and_the_flags_are_as_pinned():
    """After adding to them, run `make surface`. Nothing may be taken out, or made to mean something else."""
    assert public_surface.lines() == Path(__file__).with_name("public_surface.txt").read_text().splitlines()


def test_the_reference_has_every_public_name():
    page = (DOCS / "api.md").read_text()
    names = [name for module in public_surface.MODULES for name in import_module(module).__all__]
    assert [name for name in names if f"`{name}" not in page] == []


def test_the_reference_has_every_command():
    page = (DOCS / "cli.md").read_text()
    assert [name for name in typer.main.get_command(build()).commands if f"`{name}`" not in page] == []


def test_the_help_lists_every_command_once(capsys):
    root = typer.main.get_command(build())
    root.main(["--help"], standalone_mode=False)
    listed = re.findall(r"^  (\w+)  +\w", capsys.readouterr().out, re.MULTILINE)
    assert sorted(listed) == sorted(root.commands)


def unexplained_options(command):
    options = [one for one in command.params if one.opts[0].startswith("--")]
    yield from (f"{command.name} {one.opts[0]}" for one in options if not one.help)
    for below in getattr(command, "commands", {}).values():
        yield from unexplained_options(below)


def test_the_help_explains_every_option():
    assert list(unexplained_options(typer.main.get_command(build()))) == []
