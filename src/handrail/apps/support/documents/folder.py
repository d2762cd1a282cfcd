"""Which files of a folder are documents, and why the others are not."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from handrail import InputError
from handrail.apps.documents import FORMATS, SUFFIXES

HELP_CENTRE = Path(__file__).parents[1] / "help_centre"
ROUTES_FILE = "routes.toml"
MAX_FILES = 100_000


class Skipped(NamedTuple):
    """A file that is not searched."""

    doc: str
    reason: str


def list_documents(folder: Path) -> tuple[list[str], list[Skipped]]:
    """The documents' paths under `folder`, and what was left out. Hidden files and folders are neither."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder." if folder.exists() else f"There is no folder {folder}.")
    root = folder.resolve()
    documents: list[str] = []
    skipped: list[Skipped] = []
    for count, (path, problem) in enumerate(_walk(root), 1):
        if count > MAX_FILES:
            raise InputError(f"{folder} holds more than {MAX_FILES:,} files. Name a smaller folder.")
        doc = path.relative_to(root).as_posix()
        if problem := problem or _problem(path, root):
            skipped.append(Skipped(doc.encode(errors="replace").decode(), problem))
        elif doc != ROUTES_FILE and not _repeats_another(path, root):
            documents.append(doc)
    return documents, skipped


def _walk(folder: Path) -> Iterator[tuple[Path, str]]:
    try:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        yield folder, f"it cannot be listed ({error.strerror})"
        return
    for path in paths:
        if os.path.isdir(path) and not path.is_symlink():  # noqa: PTH112 (Path.is_dir can raise)
            yield from _walk(path)
        else:
            yield path, ""


def _problem(path: Path, root: Path) -> str:
    target = Path(os.path.realpath(path))
    if not target.is_relative_to(root):
        return "it is a link that leaves the folder"
    if path == root / ROUTES_FILE or _repeats_another(path, root):
        return ""
    if not os.path.isfile(target):  # noqa: PTH113 (Path.is_file can raise)
        return "it is not a regular file, or it is a broken link"
    if path.suffix.lower() not in SUFFIXES:
        return f"it is not {FORMATS}"
    if str(path).encode(errors="replace").decode() != str(path):
        return "its name is not valid text"
    return ""


def _repeats_another(path: Path, root: Path) -> bool:
    """Whether this is a link to something that the walk reaches under its own name."""
    target = Path(os.path.realpath(path))
    if target == path or not os.path.exists(target):  # noqa: PTH110 (Path.exists can raise)
        return False
    hidden = any(part.startswith(".") for part in target.relative_to(root).parts)
    return not hidden and (target.is_dir() or target.suffix.lower() in SUFFIXES)
