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
_LATEST = "main"
# The commits that Handrail was measured with, so that a change on the hub changes nobody's results.
_REVISIONS = {
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": "31b70e2e869a7173562077fd711b654946d38674",
    "HuggingFaceTB/SmolLM2-360M-Instruct": "a10cc1512eabd3dde888204e902eca88bddb4951",
    "HuggingFaceTB/SmolLM3-3B": "fcdab600285a1a9288ed2b08a38e2499bb9cca79",
    "Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9",
    "cross-encoder/ms-marco-MiniLM-L6-v2": "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    "cross-encoder/nli-MiniLM2-L6-H768": "b95119ce93d3e065de6214e38cd4a97b0f2f2c6d",
    "deepset/tinyroberta-squad2": "12b287c9df677e28b07f0a023850dba68c997dbf",
}


def fetch(repo: str, files: Sequence[str]) -> dict[str, Path]:
    """The path of each named file of a huggingface.co repository. Cached files touch no network."""
    # The client reads this on import, and would otherwise describe this machine in its requests.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import try_to_load_from_cache

    for revision in (_REVISIONS.get(repo, _LATEST), _LATEST):
        cached = {file: try_to_load_from_cache(repo, file, revision=revision) for file in files}
        found = {file: Path(path) for file, path in cached.items() if isinstance(path, str)}
        if len(found) == len(files):
            return found
    return _download(repo, files)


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


def _download(repo: str, files: Sequence[str]) -> dict[str, Path]:
    import huggingface_hub as client
    from huggingface_hub import constants

    if constants.HF_HUB_OFFLINE:
        raise ModelError(f"The model {repo} is not downloaded yet, and HF_HUB_OFFLINE forbids the download.")
    cache = Path(constants.HF_HUB_CACHE).absolute()
    try:
        revision = _served_revision(repo, files[0])
        absent = [file for file in files if not client.try_to_load_from_cache(repo, file, revision=revision)]
        size = sum(_size(repo, file, revision) for file in absent)
        require_space(cache, size, f"download {repo}")
        announce(f"Downloading {repo} ({_readable(size)}) to {cache}. This happens once.")
        return {file: Path(client.hf_hub_download(repo, file, revision=revision)) for file in files}
    except ModelError:
        raise
    except Exception as error:  # the client's errors depend on its version and on its transport
        raise ModelError(f"Cannot download {repo}: {_cause(error, constants.ENDPOINT, cache)}") from error


def _served_revision(repo: str, file: str) -> str:
    """The pinned commit, unless the hub is a mirror that keeps only the latest."""
    pinned = _REVISIONS.get(repo, _LATEST)
    try:
        _size(repo, file, pinned)
    except Exception as error:
        if _status(error) not in (403, 404):
            raise
        _size(repo, file, _LATEST)
        announce(f"The hub does not serve commit {pinned[:8]} of {repo}, so its latest files are used.")
        return _LATEST
    return pinned


def _size(repo: str, file: str, revision: str) -> int:
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    url = hf_hub_url(repo, file, revision=revision)
    return get_hf_file_metadata(url, timeout=_SECONDS_TO_ANSWER).size or 0


def _status(error: Exception) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


def _cause(error: Exception, endpoint: str, cache: Path) -> str:
    host = urlsplit(endpoint).hostname
    if status := _status(error):
        return f"{host} answered with status {status}."
    if isinstance(error, OSError) and error.strerror and not isinstance(error, ConnectionError):
        return f"{error.strerror} in {cache}."
    return f"the connection to {host} failed. Check the network: it is needed only once."


def _readable(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
