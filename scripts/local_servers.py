"""PostgreSQL and Temporal servers on loopback, for development, tests and benchmarks."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from pathlib import Path
from signal import SIGINT, SIGKILL, SIGQUIT
from typing import Any, Self

from handrail import HandrailError

HOST = "127.0.0.1"
_START_SECONDS = 90


class NotInstalled(HandrailError):
    """A server's program is not on this machine."""


class LocalServer(ABC):
    """Keeps its data and its log in `folder`, and may be started again after it has stopped."""

    _crash_signal = SIGKILL

    def __init__(self, folder: Path, port: int | None = None) -> None:
        self.folder, self.port = folder.absolute(), port or free_port()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.log = self.folder / "server.log"
        self.process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        if _is_listening(self.port):
            raise HandrailError(f"Port {self.port} is in use. Stop what listens there, or choose another.")
        with self.log.open("ab") as log:
            # In a session of its own, so that Ctrl-C reaches it only after its clients have stopped.
            self.process = self._launch(stdout=log, stderr=log, start_new_session=True)
        deadline = time.monotonic() + _START_SECONDS
        try:
            while not self._is_ready():
                if self.process.poll() is not None or time.monotonic() > deadline:
                    last = self.log.read_text(errors="replace").strip().rpartition("\n")[2]
                    raise HandrailError(f"The server did not start. {self.log} ends with: {last}")
                time.sleep(0.1)
        except BaseException:
            self.crash()
            raise

    def stop(self) -> None:
        self._end(SIGINT)

    def crash(self) -> None:
        """Stop with no time to save anything."""
        self._end(self._crash_signal)

    def _end(self, signal: int) -> None:
        if self.process:
            self.process.send_signal(signal)
            self.process.wait()

    @abstractmethod
    def _launch(self, **options: Any) -> subprocess.Popen[bytes]: ...

    @abstractmethod
    def _is_ready(self) -> bool: ...


class LocalPostgres(LocalServer):
    """As root, it runs as `nobody`, who must be able to reach `folder`."""

    _crash_signal = SIGQUIT

    def __init__(self, folder: Path, port: int | None = None) -> None:
        self._programs = _find("initdb").resolve().parent
        super().__init__(folder, port)
        self._as_user: dict[str, Any] = {"cwd": "/"}
        if os.geteuid() == 0:
            self._as_user |= {"user": "nobody", "group": 65534, "extra_groups": []}
        self._data, self._password = self.folder / "data", self.folder / "password"
        if not self._data.exists():
            self._create()

    def url(self, database: str = "postgres") -> str:
        return f"postgresql://handrail:{self._password.read_text()}@{HOST}:{self.port}/{database}"

    def _create(self) -> None:
        self._password.touch(mode=0o600)
        self._password.write_text(secrets.token_hex(12))
        if user := self._as_user.get("user"):
            shutil.chown(self.folder, user)
            shutil.chown(self._password, user)
        options = [
            "--username=handrail",
            "--auth=scram-sha-256",
            "--encoding=UTF8",
            "--no-locale",
            "--no-sync",
        ]
        command = [f"{self._programs}/initdb", f"--pwfile={self._password}", *options, str(self._data)]
        made = subprocess.run(command, capture_output=True, text=True, **self._as_user)
        if made.returncode:
            raise HandrailError(f"Cannot create a database in {self.folder}: {' '.join(made.stderr.split())}")

    def _launch(self, **options: Any) -> subprocess.Popen[bytes]:
        command = [f"{self._programs}/postgres", "-D", str(self._data), "-h", HOST, "-p", str(self.port)]
        return subprocess.Popen([*command, "-k", ""], **self._as_user, **options)

    def _is_ready(self) -> bool:
        command = [f"{self._programs}/pg_isready", "-q", "-h", HOST, "-p", str(self.port), "-U", "handrail"]
        return subprocess.run(command).returncode == 0


class LocalTemporal(LocalServer):
    """Temporal's development server: one process, with its state in SQLite."""

    def __init__(self, folder: Path, port: int | None = None) -> None:
        self._program = str(_find("temporal"))
        super().__init__(folder, port)
        self.address = f"{HOST}:{self.port}"

    def _launch(self, **options: Any) -> subprocess.Popen[bytes]:
        command = [
            *(self._program, "server", "start-dev", "--headless", f"--ip={HOST}", f"--port={self.port}"),
            f"--db-filename={self.folder / 'temporal.db'}",
            "--sqlite-pragma=journal_mode=WAL",
            "--dynamic-config-value=frontend.enableServerVersionCheck=false",
            # Partitions spread a queue over machines. In one process they only cost time.
            "--dynamic-config-value=matching.numTaskqueueReadPartitions=1",
            "--dynamic-config-value=matching.numTaskqueueWritePartitions=1",
        ]
        settings = {"TEMPORAL_VERSION_CHECK_DISABLED": "1", "GOGC": "400"}
        return subprocess.Popen(command, env=os.environ | settings, **options)

    def _is_ready(self) -> bool:
        command = [self._program, "operator", "cluster", "health", f"--address={self.address}"]
        alone = ["--disable-config-env", "--disable-config-file", "--command-timeout=5s"]
        return (
            _is_listening(self.port) and not subprocess.run(command + alone, capture_output=True).returncode
        )


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _find(program: str) -> Path:
    """On the PATH, where `scripts/install_servers.sh` puts it, or where Debian does."""
    installed = Path(sys.prefix, "servers", "bin")
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    found = shutil.which(program, path=os.pathsep.join(map(str, [*os.get_exec_path(), installed, *debian])))
    if found is None:
        raise NotInstalled(f"{program} is not installed. Run: make servers")
    return Path(found)
