"""Sending one target its notices: at least once, a burst as one message, and from one process at a time.

The cursors move only after the target has taken the message, so a crash in between repeats it and loses nothing.
Runs are only read. The one claim that an outbox takes is on its target, so no run ever waits for it.
"""

import logging
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from handrail import NotFound
from handrail.host.notices.news import Notice, news_of
from handrail.host.notices.targets import Target, Undelivered
from handrail.host.notices.wording import Links
from handrail.host.sweeper import Routine
from handrail.journal.base import Journal
from handrail.journal.cursors import ANY_APP, Cursor, MemoryCursors
from handrail.runtime.records import Records
from handrail.text import failures
from handrail.text.display import counted

LOOK_SECONDS = 1.0
QUIET_SECONDS = 2.0
"""A burst is over when no other run has come to need a person for this long."""
LONGEST_BURST = 15.0
FIRST_RETRY, LONGEST_RETRY = 2.0, 300.0
DAMAGED_RETRY = 300.0
_REST = 20
"""With very many waiting runs a search is slow. It is then followed by a rest this many times as long."""

_log = logging.getLogger("handrail")


class Outbox:
    """The notices of `app`, or of all apps, for one target.

    Their links lead to `inbox`. Without it, they lead to the inbox that the journal knows of, or else to `guess`.
    """

    def __init__(
        self,
        journal: Journal,
        target: Target,
        app: str | None = None,
        *,
        inbox: str | None = None,
        guess: str,
    ) -> None:
        self._journal, self._target, self._app = journal, target, app
        self._inbox, self._guess = inbox, guess
        self._cursors = journal.cursors or MemoryCursors(journal)
        self._records = Records(journal)
        self._not_before = 0.0
        self._search_times = deque([0.0], maxlen=3)
        self._retry_after = 0.0  # and zero while the target is well

    def attend(self) -> None:
        """If anything is due and no other process is dealing with it, wait for the burst to end, and send it."""
        if time.monotonic() < self._not_before or not self._due():
            return
        release = self._journal.claim(f"notices:{self._target.key}")
        if release is None:
            return
        try:
            self._wait_for_quiet()
            self.send_due()
        except Undelivered as failure:
            self._put_off(failure)
        finally:
            release()

    def send_due(self) -> int:
        """Send what is due as one message, and return how many notices that was."""
        notices: list[Notice] = []
        moved: list[Cursor] = []
        for cursor in self._due():
            news, new_cursor = self._read(cursor)
            notices += news
            moved.append(new_cursor)
        if notices:
            self._target.send(notices, self._links())
            self._note_success(len(notices))
        if moved:
            self._cursors.save(self._target.key, moved)
        return len(notices)

    def _due(self) -> list[Cursor]:
        began = time.monotonic()
        due = self._cursors.due(self._target.key, self._app, time.time(), self._target.most_runs)
        # The quickest of the last few counts, so that opening a connection is not taken for a slow search.
        self._search_times.append(time.monotonic() - began)
        self._not_before = time.monotonic() + min(_REST * min(self._search_times), LONGEST_BURST)
        return due

    def _wait_for_quiet(self) -> None:
        seen: set[str] = set()
        deadline = time.monotonic() + LONGEST_BURST
        while arrivals := {cursor.run_id for cursor in self._due()} - seen:
            if time.monotonic() >= deadline:
                return
            seen |= arrivals
            time.sleep(QUIET_SECONDS)

    def _read(self, cursor: Cursor) -> tuple[list[Notice], Cursor]:
        try:
            return self._records.read(cursor.run_id, partial(news_of, cursor=cursor, now=time.time()))
        except NotFound:  # it has finished and been pruned meanwhile
            return [], cursor
        except Exception as error:  # whatever is wrong with one run must not silence the others
            self._cursors.inboxes()  # this raises if it is the whole journal that cannot be read
            _log.warning("No notice can be made of run %s. %s", cursor.run_id, failures.describe(error))
            return [], replace(cursor, position=None, due_at=time.time() + DAMAGED_RETRY)

    def _links(self) -> Links:
        if self._inbox:
            return Links({ANY_APP: self._inbox})
        return Links({ANY_APP: self._guess} | self._cursors.inboxes())

    def _put_off(self, failure: Undelivered) -> None:
        """A failure is reported when it begins, and then at each of the longest waits."""
        is_new = not self._retry_after
        self._retry_after = min(max(2 * self._retry_after, FIRST_RETRY), LONGEST_RETRY)
        self._not_before = time.monotonic() + self._retry_after
        if is_new or self._retry_after == LONGEST_RETRY:
            _log.warning(
                "%s failed: %s. Its notices are kept, and will be tried again.", self._target.name, failure
            )

    def _note_success(self, sent: int) -> None:
        if self._retry_after:
            _log.warning("%s works again, and has taken %s.", self._target.name, counted(sent, "notice"))
        self._retry_after = 0.0


@contextmanager
def sending(outboxes: Sequence[Outbox]) -> Iterator[None]:
    """Attend to each on a thread of its own meanwhile, so that a dead target delays no other."""
    routines = [Routine("Sending notices", outbox.attend, LOOK_SECONDS) for outbox in outboxes]
    for routine in routines:
        routine.start()
    try:
        yield
    finally:
        for routine in routines:
            routine.stop()  # without waiting: whatever is not known to be sent is sent at the next start
