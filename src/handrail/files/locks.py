"""Named locks between processes, which the operating system frees the moment that their holder dies."""

import errno
import fcntl
import os
import threading
from collections.abc import Callable
from functools import partial
from hashlib import blake2b
from pathlib import Path

from handrail.protocol.errors import StoreError

# Each name locks one byte of one file. Such locks belong to the process, and closing any handle on the file
# drops them all, so the process keeps one handle for each file and its own note of the bytes that it holds.
_guard = threading.Lock()
_held: dict[Path, tuple[int, set[int]]] = {}


def try_lock(path: Path, name: str) -> Callable[[], None] | None:
    """Take the lock and return what releases it, or `None` if any process holds it, this one included."""
    byte = int.from_bytes(blake2b(name.encode(), digest_size=7).digest())
    with _guard:
        try:
            if path not in _held:
                _held[path] = os.open(path, os.O_RDWR | os.O_CREAT, 0o600), set()
        except OSError as error:
            raise StoreError(f"Cannot open the lock file {path}: {error.strerror}.") from error
        handle, taken = _held[path]
        if byte in taken:
            return None
        try:
            fcntl.lockf(handle, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, byte)
        except OSError as error:
            _close_if_idle(path)
            if error.errno in (errno.EACCES, errno.EAGAIN):
                return None
            raise StoreError(f"Cannot lock {path}: {error.strerror}.") from error
        taken.add(byte)
    return partial(_release, path, byte)


def _release(path: Path, byte: int) -> None:
    with _guard:
        handle, taken = _held[path]
        taken.remove(byte)
        fcntl.lockf(handle, fcntl.LOCK_UN, 1, byte)
        _close_if_idle(path)


def _close_if_idle(path: Path) -> None:
    if not _held[path][1]:
        os.close(_held.pop(path)[0])


def _forget() -> None:
    """A forked child inherits the note, but none of the locks."""
    global _guard
    _guard = threading.Lock()
    _held.clear()


os.register_at_fork(after_in_child=_forget)
