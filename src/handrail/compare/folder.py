"""A comparison's folder: its setup, and one line for each finished trial."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec

from handrail.compare.conditions import Setup
from handrail.compare.trials import Trial
from handrail.files.locks import try_lock
from handrail.files.paths import make_private_folder, write_private
from handrail.protocol.errors import InputError, StoreError

T = TypeVar("T")
RESULT = "result.json"
REPORTS = (RESULT, "report.md", "report.html", "runs.csv")


class Folder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser()
        self._setup, self._trials = self.path / "setup.json", self.path / "trials.jsonl"

    def setup(self) -> Setup:
        if not self._setup.is_file():
            raise InputError(f"{self.path} holds no comparison. Name the folder that one was written to.")
        return read_stored(self._setup, Setup)

    def trials(self) -> list[Trial]:
        """A last line without its end was cut short by a crash, and is left out."""
        lines = _read(self._trials).split(b"\n")[:-1] if self._trials.exists() else []
        return [_decode(line, Trial, f"{self._trials}, line {n}") for n, line in enumerate(lines, 1)]

    @contextmanager
    def claimed(self) -> Iterator[None]:
        with self._writing():
            make_private_folder(self.path)
        release = try_lock(self.path.resolve() / ".lock", "comparison")
        if release is None:
            raise InputError(f"Another comparison is running in {self.path}.")
        try:
            yield
        finally:
            release()

    def begin(self, setup: Setup) -> list[Trial]:
        """The trials that were already made here under the same conditions."""
        trials = self.trials()
        if trials and (changed := setup.differences(self.setup())):
            raise InputError(
                f"{self.path} holds a comparison that differs in {', '.join(changed)}. Choose another folder."
            )
        if not self._setup.exists() and (taken := [name for name in REPORTS if (self.path / name).exists()]):
            raise InputError(f"{self.path} has a {taken[0]} that would be replaced. Choose another folder.")
        write_private(self._setup, as_stored(setup))
        with self._writing():
            self._trials.touch(mode=0o600)
            os.truncate(self._trials, self._trials.read_bytes().rfind(b"\n") + 1)
        return trials

    def add(self, trial: Trial) -> None:
        with self._writing(), self._trials.open("ab") as file:
            file.write(msgspec.json.encode(trial) + b"\n")

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(f"Cannot write to {self.path}: {error.strerror}.") from error


class _Versioned(msgspec.Struct):
    format: int


def as_stored(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"


def read_stored(path: Path, kind: type[T]) -> T:
    content = _read(path)
    if _decode(content, _Versioned, path).format != 1:
        raise StoreError(f"{path} was written by a newer Handrail. Upgrade to read it.")
    return _decode(content, kind, path)


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise StoreError(f"Cannot read {path}: {error.strerror}.") from error


def _decode(content: bytes, kind: type[T], place: object) -> T:
    try:
        return msgspec.json.decode(content, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise StoreError(f"{place} is damaged, or not part of a comparison: {error}.") from error
