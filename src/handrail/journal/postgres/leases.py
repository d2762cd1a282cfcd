"""Claims that are renewed while their holder lives, and lapse when it dies or freezes.

A lease also lapses when the server is away, and that says nothing about its holder. So after an outage every
holder has the time of one lease to renew, before anyone may take over.

A process that has just started cannot know whether the network was down a moment ago. For a run that does not
matter: the journal refuses what a holder that was replaced appends. But nothing can call back a write that is
on its way, so its lease is taken only by a process that has itself watched the server answer for that long.
"""

import threading
import time
from contextlib import suppress
from functools import partial
from uuid import UUID, uuid4

from handrail import forks
from handrail.journal.base import Release
from handrail.journal.postgres.server import Server
from handrail.protocol.errors import StoreError
from handrail.protocol.proposals import run_id_of

LEASE = 6.0
"""Seconds. They are counted on the database's clock, so the machines' clocks need not agree."""
_RENEWALS = 4  # in the time of one lease
_LOOK_AGAIN = 0.2

# Meeting our own token means that the reply to an earlier try was lost.
_TAKE_IF_FREE = """INSERT INTO handrail_leases AS lease VALUES (%s, %s, now() + make_interval(secs => %s))
    ON CONFLICT (name) DO UPDATE SET lapses_at = excluded.lapses_at WHERE lease.token = excluded.token
    RETURNING 1"""
_FIND_LAPSED = """SELECT extract(epoch FROM lapses_at) FROM handrail_leases
    WHERE name = %s AND lapses_at < now() AND pg_postmaster_start_time() < now() - make_interval(secs => %s)"""
_TAKE_OVER = """UPDATE handrail_leases SET token = %s, lapses_at = now() + make_interval(secs => %s)
    WHERE name = %s AND (extract(epoch FROM lapses_at) = %s OR token = %s) RETURNING 1"""
_RENEW = """UPDATE handrail_leases SET lapses_at = now() + make_interval(secs => %s)
    WHERE name = ANY(%s) AND token = ANY(%s)"""
_RELEASE = "DELETE FROM handrail_leases WHERE name = %s AND token = %s"


class Leases:
    def __init__(self, server: Server, seconds: float) -> None:
        self._server, self._seconds = server, seconds
        # A forked child renews nothing of its parent's, which must lapse when the parent dies.
        self._renewer = forks.PerProcess(partial(_Renewer, server, seconds))

    def take(self, name: str) -> Release | None:
        token = uuid4()
        is_free = self._server.execute(_TAKE_IF_FREE, (name, token, self._seconds))
        if not is_free and not self._take_over(name, token):
            return None
        self._renewer.get().add(name, token)
        return forks.only_here(partial(self._release, name, token))

    def is_held(self, name: str) -> bool:
        query = "SELECT 1 FROM handrail_leases WHERE name = %s AND lapses_at >= now()"
        return bool(self._server.execute(query, (name,)))

    def forget_lapsed(self) -> None:
        self._server.execute("DELETE FROM handrail_leases WHERE lapses_at < now() - interval '1 day'")

    def _take_over(self, name: str, token: UUID) -> bool:
        """Take the lease if its holder has had a fair chance to renew it, and has not."""
        contact, is_write = self._server.contact, run_id_of(name) != name
        while found := self._server.execute(_FIND_LAPSED, (name, self._seconds)):
            if contact.had_trouble_within(self._seconds):
                return False
            if not is_write or contact.has_been_steady_for(self._seconds):
                [(lapsed_at,)] = found
                return bool(self._server.execute(_TAKE_OVER, (token, self._seconds, name, lapsed_at, token)))
            time.sleep(_LOOK_AGAIN)
        return False

    def _release(self, name: str, token: UUID) -> None:
        self._renewer.get().remove(token)
        with suppress(StoreError):  # it lapses by itself
            self._server.execute(_RELEASE, (name, token), patience=self._seconds)


class _Renewer:
    """Renews the leases that this process holds, on a thread that lives for as long as there are any."""

    def __init__(self, server: Server, seconds: float) -> None:
        self._server, self._seconds = server, seconds
        self._lock = threading.Lock()
        self._held: dict[UUID, str] = {}
        self._is_running = False

    def add(self, name: str, token: UUID) -> None:
        with self._lock:
            self._held[token] = name
            if not self._is_running:
                threading.Thread(target=self._keep_renewing, name="handrail-leases", daemon=True).start()
                self._is_running = True

    def remove(self, token: UUID) -> None:
        with self._lock:
            self._held.pop(token, None)

    def _keep_renewing(self) -> None:
        while True:
            time.sleep(self._seconds / _RENEWALS)
            with self._lock:
                if not self._held:
                    self._is_running = False
                    return
                names, tokens = list(self._held.values()), list(self._held)
            with suppress(StoreError):  # the holder's own next append reports it
                self._server.execute(_RENEW, (self._seconds, names, tokens))
