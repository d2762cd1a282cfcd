"""Keyword and embedding search over a folder, with a cache that follows its changes."""

import hashlib
import io
import logging
import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from zipfile import BadZipFile

import bm25s
import msgspec
import numpy as np
from numpy.typing import NDArray

from handrail import InputError
from handrail.apps.documents import FORMATS, read_markdown, size_limit
from handrail.apps.support.documents.folder import HELP_CENTRE, Skipped, list_documents
from handrail.apps.support.documents.passages import Passage, cut, plain
from handrail.apps.support.documents.spelling import Speller
from handrail.apps.support.english.meaning import vector
from handrail.apps.support.english.question import specifics
from handrail.apps.support.english.words import stem, stems, terms, words
from handrail.files import paths
from handrail.models.local.embedding import Embedder

_CACHE_VERSION = 5  # raise it whenever reading or cutting changes
_KEYWORD_SHARE = 0.5
_BATCH = 32
logging.getLogger("bm25s").setLevel(logging.WARNING)  # it sets itself to DEBUG

_Entry = tuple[list[Passage], NDArray[np.float32] | None]
Scores = NDArray[np.float32]
"""A number for each passage of an index, in their order."""
Progress = Callable[[int, int], None]
"""Told how many passages are embedded, and how many need to be."""


class Index:
    """A folder's passages as they were when it was opened. Only new and changed files are read again.

    `skipped` names each file that is not searched, with the reason. `digest` identifies the contents.
    `house_names` are the names, such as the company's, that are too common here to tell passages apart.
    """

    def __init__(self, folder: str | os.PathLike[str] | None = None, progress: Progress | None = None):
        self.folder = HELP_CENTRE if folder is None else Path(folder).expanduser()
        docs, self.skipped = list_documents(self.folder)
        name = hashlib.sha256(os.fsencode(self.folder.resolve())).hexdigest()[:16]
        self._cache = paths.home() / "indexes" / name
        self._embedder = Embedder()

        entries = self._read(docs)
        self.passages = [passage for passages, _ in entries.values() for passage in passages]
        if not self.passages:
            raise InputError(_nothing_to_read(self.folder, self.skipped))
        self.rows = {passage: row for row, passage in enumerate(self.passages)}
        self._page_starts = np.cumsum([0, *(len(passages) for passages, _ in entries.values())])[:-1]
        self.digest = hashlib.sha256(" ".join(entries).encode()).hexdigest()
        self._vectors = self._embed(entries, progress or (lambda done, total: None))
        self._drop_all_but(set(entries))
        readings = [words(passage.reading()) for passage in self.passages]
        self._keywords = bm25s.BM25()
        self._keywords.index([stems(reading) or [""] for reading in readings], show_progress=False)
        self.speller = Speller(Counter(word for reading in readings for word in reading))
        self.house_names = _house_names(self.passages)
        self._masks: dict[tuple[str, ...], NDArray[np.bool_]] = {}

    def search(self, query: str, limit: int = 5, within: Sequence[str] = ()) -> list[Passage]:
        """The best passages first. `within` keeps to documents that match one of its patterns."""
        return self.best(self.scores(query), limit, within)

    def scores(self, query: str) -> Scores:
        """For each passage, how well it matches by meaning and by keywords, in standard deviations."""
        scores = (1 - _KEYWORD_SHARE) * _standardised(self.likeness(query))
        if known := [term for term in terms(query) if term in self._keywords.vocab_dict]:
            scores += _KEYWORD_SHARE * _standardised(self._keywords.get_scores(known))
        return scores

    def page_scores(self, scores: Scores) -> Scores:
        """For each passage, the mean of the two best scores on its page."""
        pages = np.split(scores, self._page_starts[1:])
        means = [np.sort(page)[-2:].mean() for page in pages]
        return np.repeat(np.array(means, np.float32), [len(page) for page in pages])

    def lacks(self, word: str) -> bool:
        """Whether no document has the word in any form."""
        return stem(word) not in self._keywords.vocab_dict

    def likeness(self, text: str) -> Scores:
        """For each passage, how alike in meaning it and the text are, from about 0 to 1."""
        return self._vectors @ vector(text)

    def best(self, scores: Scores, limit: int, within: Sequence[str] = ()) -> list[Passage]:
        allowed = np.flatnonzero(self._mask(tuple(within)))
        return [self.passages[row] for row in allowed[np.argsort(-scores[allowed], kind="stable")[:limit]]]

    def _mask(self, patterns: tuple[str, ...]) -> NDArray[np.bool_]:
        if patterns not in self._masks:
            self._masks[patterns] = np.array([is_within(p.doc, patterns) for p in self.passages])
        return self._masks[patterns]

    def _read(self, docs: list[str]) -> dict[str, _Entry]:
        """Each readable document's passages by its key, with their vectors if those are cached."""
        entries: dict[str, _Entry] = {}
        for doc in docs:
            path = self.folder / doc
            try:
                key = _key(doc, path)
                passages, vectors = self._cached(key) or (cut(doc, read_markdown(path)), None)
                if not passages:
                    raise InputError("it has no text")
                entries[key] = passages, vectors
            except OSError as error:
                self.skipped.append(Skipped(doc, f"it cannot be read ({error.strerror})"))
            except InputError as error:
                self.skipped.append(Skipped(doc, str(error).replace(str(path), "it").rstrip(".")))
        return entries

    def _embed(self, entries: dict[str, _Entry], progress: Progress) -> NDArray[np.float32]:
        total = sum(len(passages) for passages, vectors in entries.values() if vectors is None)
        done = 0
        blocks = []
        for key, (passages, vectors) in entries.items():
            if vectors is None:
                batches = []
                for start in range(0, len(passages), _BATCH):
                    progress(done + start, total)
                    batch = passages[start : start + _BATCH]
                    batches.append(self._embedder.embed([p.reading() for p in batch]))
                vectors = np.concatenate(batches)
                self._store(key, passages, vectors)  # file by file, so that an interruption loses little
                done += len(passages)
                progress(done, total)
            blocks.append(vectors)
        return np.concatenate(blocks)

    def _cached(self, key: str) -> _Entry | None:
        try:
            with np.load(io.BytesIO((self._cache / f"{key}.npz").read_bytes())) as stored:
                passages = msgspec.json.decode(stored["passages"].tobytes(), type=list[Passage])
                return passages, stored["vectors"]
        except (OSError, ValueError, KeyError, EOFError, BadZipFile, msgspec.DecodeError):
            return None  # absent or damaged: either way it is built again

    def _store(self, key: str, passages: list[Passage], vectors: NDArray[np.float32]) -> None:
        rows = msgspec.json.encode(passages)
        content = io.BytesIO()
        np.savez(content, passages=np.frombuffer(rows, np.uint8), vectors=vectors)
        paths.write_private(self._cache / f"{key}.npz", content.getvalue())

    def _drop_all_but(self, keys: set[str]) -> None:
        for path in self._cache.glob("*.npz"):
            if path.stem not in keys:
                with suppress(OSError):
                    path.unlink()


def is_within(doc: str, patterns: Sequence[str]) -> bool:
    """Whether `doc` is in one of these folders or matches one of these wildcards. No patterns allow all."""
    return not patterns or any(doc.startswith(f"{p.rstrip('/')}/") or fnmatchcase(doc, p) for p in patterns)


def _key(doc: str, path: Path) -> str:
    """From the content rather than the file's time, which an edit can leave unchanged."""
    if path.stat().st_size > size_limit(path):
        raise InputError(f"it is larger than the limit of {size_limit(path) // 10**6} MB")
    with path.open("rb") as file:
        content = hashlib.file_digest(file, "sha256").hexdigest()
    return hashlib.sha256(f"{_CACHE_VERSION} {Embedder.name} {doc} {content}".encode()).hexdigest()[:32]


def _house_names(passages: list[Passage]) -> frozenset[str]:
    """Words that are in much of the folder, and hardly ever in lower case."""
    sample = passages[:: max(1, len(passages) // 500)]
    headings = {word for p in sample for word in re.findall(r"\w+", p.heading)}
    seen = Counter(word for p in sample for word in set(re.findall(r"\w+", plain(p.text))))
    return frozenset(
        word.casefold()
        for word in headings
        if seen[word] > max(8, 0.35 * len(sample), 10 * seen[word.lower()]) and specifics(word)
    )


def _standardised(scores: NDArray[np.float32]) -> NDArray[np.float32]:
    """Keyword and cosine scores have no common scale until each is measured against its own spread."""
    standard: NDArray[np.float32] = (scores - scores.mean()) / (scores.std() + 1e-6)
    return standard


def _nothing_to_read(folder: Path, skipped: list[Skipped]) -> str:
    reasons = [f"{doc}: {reason}" for doc, reason in skipped[:3]]
    if len(skipped) > 3:
        reasons.append(f"and {len(skipped) - 3} more")
    detail = f" ({'; '.join(reasons)})" if reasons else ""
    return f"{folder} has no readable {FORMATS} document{detail}."
