"""Named locks between processes, which the operating system frees the moment that their holder dies."""

import errno
import os
import struct
import sys
from collections.abc import Callable
from functools import partial
from hashlib import blake2b
from pathlib import Path
from types import ModuleType

from handrail import forks
from handrail.protocol.errors import StoreError

# Each name locks one byte of one file. Such locks belong to the process, and closing any handle on the file
# drops them all, so the process keeps one handle for each file and its own note of the bytes that it holds.
_guard = forks.Guard()
_held: dict[Path, tuple[int, set[int]]] = {}


def try_lock(path: Path, name: str) -> Callable[[], None] | None:
    """Take the lock and return what releases it, or `None` if any process holds it, this one included."""
    byte, fcntl = _byte_of(name), _fcntl()
    with _guard:
        handle, taken = _open(path)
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
    return forks.only_here(partial(_release, path, byte))


def is_locked(path: Path, name: str) -> bool:
    """Whether any process holds the lock. This only looks, so it never gets in the way of `try_lock`."""
    byte, fcntl = _byte_of(name), _fcntl()
    # The fields of C's `struct flock` come in one order on Linux, and in another on macOS and the BSDs.
    if sys.platform == "linux":
        layout, fields, kind_at = "hhqqi0q", (fcntl.F_WRLCK, os.SEEK_SET, byte, 1, 0), 0
    else:
        layout, fields, kind_at = "qqihhi0q", (byte, 1, 0, fcntl.F_WRLCK, os.SEEK_SET, 0), 3
    with _guard:
        handle, taken = _open(path)
        try:
            found = struct.unpack(layout, fcntl.fcntl(handle, fcntl.F_GETLK, struct.pack(layout, *fields)))
        except OSError as error:
            raise StoreError(f"Cannot read the locks on {path}: {error.strerror}.") from error
        finally:
            _close_if_idle(path)
        return byte in taken or found[kind_at] != fcntl.F_UNLCK


def _byte_of(name: str) -> int:
    return int.from_bytes(blake2b(name.encode(), digest_size=7).digest())


def _open(path: Path) -> tuple[int, set[int]]:
    if path not in _held:
        try:
            _held[path] = os.open(path, os.O_RDWR | os.O_CREAT, 0o600), set()
        except OSError as error:
            raise StoreError(f"Cannot open the lock file {path}: {error.strerror}.") from error
    return _held[path]


def _release(path: Path, byte: int) -> None:
    fcntl = _fcntl()
    with _guard:
        handle, taken = _held[path]
        taken.remove(byte)
        fcntl.lockf(handle, fcntl.LOCK_UN, 1, byte)
        _close_if_idle(path)


def _fcntl() -> ModuleType:
    try:
        import fcntl
    except ImportError:
        raise StoreError("A SQLite store needs POSIX file locks. On this system, use PostgreSQL.") from None
    return fcntl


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
