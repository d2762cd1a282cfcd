"""Where Handrail keeps things, and how it keeps them private."""

import os
import tempfile
from pathlib import Path

import platformdirs

from handrail.protocol.errors import StoreError


def home() -> Path:
    """The folder for all state: `HANDRAIL_HOME`, or the user's data folder."""
    chosen = os.environ.get("HANDRAIL_HOME")
    return (Path(chosen).expanduser() if chosen else platformdirs.user_data_path("handrail")).absolute()


def model_cache() -> Path:
    """The folder for converted models. It stays put when `HANDRAIL_HOME` moves, because models are large."""
    return platformdirs.user_cache_path("handrail")


def make_private_folder(folder: Path) -> None:
    """Create `folder` and its missing parents, for this user only."""
    if not folder.is_dir():
        make_private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def write_private(path: Path, content: bytes) -> None:
    """Replace the file in one step, so that no reader sees half of it."""
    try:
        make_private_folder(path.parent)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing-") as scratch:
            draft = Path(scratch, path.name)
            draft.touch(mode=0o600)
            draft.write_bytes(content)
            draft.replace(path)
    except OSError as error:
        raise StoreError(f"Cannot write {path}: {error.strerror}.") from error
