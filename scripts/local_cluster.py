"""Start PostgreSQL, Temporal and, given an app, its workers, on loopback. Ctrl-C stops them all."""

import argparse
import os
import shlex
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from local_servers import LocalPostgres, LocalTemporal

from handrail import HandrailError


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--app", metavar="MODULE:ATTRIBUTE")
    parser.add_argument("--workers", type=int, default=3)
    parser.add_argument("--folder", type=Path, help="keep the data here; by default it is deleted at the end")
    options = parser.parse_args()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)

    with suppress(KeyboardInterrupt), ExitStack() as stack:
        folder = options.folder or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="handrail-")))
        if not options.folder:
            folder.chmod(0o711)  # under root, PostgreSQL runs as another user
        postgres = stack.enter_context(LocalPostgres(folder / "postgres"))
        temporal = stack.enter_context(LocalTemporal(folder / "temporal"))
        settings = {"HANDRAIL_STORE": postgres.url(), "HANDRAIL_TEMPORAL": temporal.address}
        settings |= {"HANDRAIL_APP": options.app} if options.app else {}
        print(
            f"The servers are up. In another terminal, run:\n\n    . {save(settings, folder)}\n", flush=True
        )

        workers = [start_worker(settings) for _ in range(options.workers if options.app else 0)]
        for worker in workers:
            stack.callback(worker.wait)
        for worker in workers:
            stack.callback(worker.terminate)
        if not workers:
            signal.pause()
        if all(worker.wait() for worker in workers):
            raise HandrailError("Every worker has failed.")


def save(settings: dict[str, str], folder: Path) -> Path:
    """In a private file, which keeps the password out of the terminal."""
    path = folder / "env"
    path.touch(mode=0o600)
    path.write_text("".join(f"export {name}={shlex.quote(value)}\n" for name, value in settings.items()))
    return path.absolute()


def start_worker(settings: dict[str, str]) -> subprocess.Popen[bytes]:
    # In a session of its own: Ctrl-C and then our SIGTERM would be two signals, which skips the drain.
    command = [sys.executable, "-m", "handrail", "worker"]
    return subprocess.Popen(command, env=os.environ | settings, start_new_session=True)


if __name__ == "__main__":
    try:
        main()
    except HandrailError as error:
        sys.exit(f"Error: {error}")
