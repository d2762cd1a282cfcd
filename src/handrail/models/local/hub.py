"""Getting a model onto this machine: download its files once, and convert them once."""

import os
import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from handrail.files import paths
from handrail.protocol.errors import ModelError

_SECONDS_TO_ANSWER = 10


def fetch(repo: str, files: Sequence[str]) -> dict[str, Path]:
    """The path of each named file of a huggingface.co repository. Cached files touch no network."""
    # The client reads this on import, and would otherwise describe this machine in its requests.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import try_to_load_from_cache

    cached = {file: try_to_load_from_cache(repo, file) for file in files}
    found = {file: Path(path) for file, path in cached.items() if isinstance(path, str)}
    absent = [file for file in files if file not in found]
    return found | (_download(repo, absent) if absent else {})


def convert_once(name: str, version: int, build: Callable[[Path], None]) -> Path:
    """The cache folder that `build` filled, calling it only if no process has done so yet.

    The folder appears whole or not at all. Call `fetch` inside `build`, so that a converted model does not
    need its download. Raise `version` whenever `build` changes what it writes.
    """
    folder = paths.model_cache() / f"{name}-v{version}"
    if folder.is_dir():
        return folder
    from filelock import FileLock, Timeout

    try:
        paths.make_private_folder(folder.parent)
        lock = FileLock(f"{folder}.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            announce(f"Waiting for another process to prepare {name}.")
            lock.acquire()
        try:
            if not folder.is_dir():
                _build_in_place(folder, build)
        finally:
            lock.release()
    except OSError as error:
        raise ModelError(f"Cannot prepare {name} in {folder.parent}: {error.strerror or error}.") from error
    return folder


def damaged(folder: Path) -> ModelError:
    """The error for a converted model that cannot be read."""
    return ModelError(f"The model in {folder} is damaged. Delete that folder and try again.")


def require_space(folder: Path, size: int, purpose: str) -> None:
    """Refuse before starting if the disk that holds `folder` has less than `size` bytes free."""
    free = shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free
    if free < size:
        raise ModelError(
            f"Not enough disk space to {purpose}: it needs {_readable(size)} in {folder}, "
            f"and {_readable(free)} is free."
        )


def announce(line: str) -> None:
    """Tell the user why there is a wait."""
    print(line, file=sys.stderr, flush=True)


def _build_in_place(folder: Path, build: Callable[[Path], None]) -> None:
    draft = Path(f"{folder}.partial")
    shutil.rmtree(draft, ignore_errors=True)  # left by a conversion that was killed
    draft.mkdir()
    try:
        build(draft)
        for file in draft.iterdir():
            if file.is_file():
                with file.open("rb") as written:
                    os.fsync(written.fileno())  # or a power cut could leave a whole folder of empty files
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _download(repo: str, files: list[str]) -> dict[str, Path]:
    import huggingface_hub as client
    from huggingface_hub import constants

    if constants.HF_HUB_OFFLINE:
        raise ModelError(f"The model {repo} is not downloaded yet, and HF_HUB_OFFLINE forbids the download.")
    cache = Path(constants.HF_HUB_CACHE).absolute()
    try:
        urls = [client.hf_hub_url(repo, file) for file in files]
        size = sum(client.get_hf_file_metadata(url, timeout=_SECONDS_TO_ANSWER).size or 0 for url in urls)
        require_space(cache, size, f"download {repo}")
        announce(f"Downloading {repo} ({_readable(size)}) to {cache}. This happens once.")
        return {file: Path(client.hf_hub_download(repo, file)) for file in files}
    except ModelError:
        raise
    except Exception as error:  # the client's errors depend on its version and on its transport
        raise ModelError(f"Cannot download {repo}: {_cause(error, constants.ENDPOINT, cache)}") from error


def _cause(error: Exception, endpoint: str, cache: Path) -> str:
    host = urlsplit(endpoint).hostname
    if status := getattr(getattr(error, "response", None), "status_code", None):
        return f"{host} answered with status {status}."
    if isinstance(error, OSError) and error.strerror and not isinstance(error, ConnectionError):
        return f"{error.strerror} in {cache}."
    return f"the connection to {host} failed. Check the network: it is needed only once."


def _readable(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
