"""Named locks between processes, which the operating system frees the moment that their holder dies."""

import errno
import os
from collections.abc import Callable
from functools import partial
from hashlib import blake2b
from pathlib import Path

from handrail import forks
from handrail.protocol.errors import StoreError

# Each name locks one byte of one file. Such locks belong to the process, and closing any handle on the file
# drops them all, so the process keeps one handle for each file and its own note of the bytes that it holds.
_guard = forks.Guard()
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
            _set_lock(handle, byte, locked=True)
        except OSError as error:
            _close_if_idle(path)
            if error.errno in (errno.EACCES, errno.EAGAIN):
                return None
            raise StoreError(f"Cannot lock {path}: {error.strerror}.") from error
        taken.add(byte)
    return forks.only_here(partial(_release, path, byte))


def _release(path: Path, byte: int) -> None:
    with _guard:
        handle, taken = _held[path]
        taken.remove(byte)
        _set_lock(handle, byte, locked=False)
        _close_if_idle(path)


def _set_lock(handle: int, byte: int, *, locked: bool) -> None:
    try:
        import fcntl
    except ImportError:
        raise OSError(errno.ENOSYS, "this system has no POSIX file locks; use a PostgreSQL store") from None
    fcntl.lockf(handle, fcntl.LOCK_EX | fcntl.LOCK_NB if locked else fcntl.LOCK_UN, 1, byte)


def _close_if_idle(path: Path) -> None:
    handle, taken = _held[path]
    if not taken:
        del _held[path]
        os.close(handle)


def _forget_parents_locks() -> None:
    """A forked child inherits the handles and the note, but none of the locks."""
    for handle, _ in _held.values():
        os.close(handle)
    _held.clear()


forks.in_child(_forget_parents_locks)
