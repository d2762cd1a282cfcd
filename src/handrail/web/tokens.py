"""Named tokens, and the sign-in links and browser sessions that stand for them. Only hashes are stored."""

import json
import re
import secrets
import sqlite3
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal

from handrail import InputError, NotFound
from handrail.files.database import Database
from handrail.files.paths import home
from handrail.web.person import RIGHTS as RIGHTS
from handrail.web.person import Person

Kind = Literal["token", "link", "session"]

LINK_SECONDS = 24 * 3600
SESSION_SECONDS = 14 * 24 * 3600

_NAME = re.compile(r"\w[\w.@+-]{0,63}")
_MIGRATIONS = [
    [
        """CREATE TABLE tokens (
            number INTEGER PRIMARY KEY, name TEXT NOT NULL COLLATE NOCASE, rights TEXT NOT NULL,
            created_at REAL NOT NULL, revoked_at REAL)""",
        "CREATE UNIQUE INDEX live_names ON tokens (name) WHERE revoked_at IS NULL",
        """CREATE TABLE secrets (
            hash TEXT PRIMARY KEY, kind TEXT NOT NULL, token INTEGER NOT NULL REFERENCES tokens,
            expires_at REAL) WITHOUT ROWID""",
    ],
    # A release that knows nothing of scopes refuses this format, and so cannot let a token out of its scope.
    [
        "ALTER TABLE tokens ADD COLUMN groups TEXT NOT NULL DEFAULT '[]'",
        "ALTER TABLE tokens ADD COLUMN scope TEXT NOT NULL DEFAULT 'null'",
        "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    ],
]
_COLUMNS = "name, rights, created_at, revoked_at, groups, scope"


@dataclass(frozen=True)
class Token:
    name: str
    rights: tuple[str, ...]
    created_at: float
    revoked_at: float | None
    groups: tuple[str, ...] = ()
    scope: dict[str, Any] | None = None

    @property
    def person(self) -> Person:
        return Person(self.name, self.rights, self.groups, self.scope)


class Tokens:
    """The token file. A secret is good only as the kind that it was issued as."""

    def __init__(self, path: Path | None = None) -> None:
        file = path or home() / "tokens.db"
        self._database = Database(file, "token store", int.from_bytes(b"HRtk"), _MIGRATIONS)

    def create(
        self,
        name: str,
        rights: Iterable[str],
        groups: Iterable[str] = (),
        scope: Mapping[str, Any] | None = None,
    ) -> str:
        """Return the new token's secret, which cannot be read again."""
        if not _NAME.fullmatch(name):
            raise InputError(f"{name!r} cannot be a token's name. Use up to 64 letters, digits and '._@+-'.")
        person = Person(name, rights, groups, scope)
        if not person.rights:
            raise InputError(f"A token needs one or more of the rights {', '.join(RIGHTS)}.")
        row = (
            name,
            ",".join(person.rights),
            time.time(),
            None,
            json.dumps(person.groups),
            json.dumps(person.scope),
        )
        try:
            with self._database.transaction():
                self._database.execute(f"INSERT INTO tokens ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?)", row)
                return self._issue(name, "token", None)
        except sqlite3.IntegrityError:
            raise InputError(
                f"There is already a token named {name}. Revoke it, or choose another name."
            ) from None

    def all(self) -> list[Token]:
        return [
            _token(row) for row in self._database.execute(f"SELECT {_COLUMNS} FROM tokens ORDER BY number")
        ]

    def named(self, name: str) -> Token:
        query = f"SELECT {_COLUMNS} FROM tokens WHERE number = ?"
        return _token(self._database.execute(query, (self._number(name),))[0])

    def revoke(self, name: str) -> None:
        """Its links and sessions end with it."""
        update = "UPDATE tokens SET revoked_at = ? WHERE number = ?"
        self._database.execute(update, (time.time(), self._number(name)))

    def link(self, name: str) -> str:
        """A code that signs one browser in, once."""
        return self._issue(name, "link", LINK_SECONDS)

    def find(self, secret: str, kind: Kind) -> Token | None:
        """The token that an unexpired secret stands for, even if it has been revoked."""
        rows = self._database.execute(
            f"SELECT {_COLUMNS} FROM secrets JOIN tokens ON token = number "
            "WHERE hash = ? AND kind = ? AND (expires_at IS NULL OR expires_at > ?)",
            (hash_of(secret), kind, time.time()),
        )
        return _token(rows[0]) if rows else None

    def sign_in(self, secret: str, kind: Kind) -> str | None:
        """The secret of a new session, for a good token or link. A link is used up."""
        with self._database.transaction():
            token = self.find(secret, kind)
            if token is None or token.revoked_at:
                return None
            self._database.execute(
                "DELETE FROM secrets WHERE (hash = ? AND kind = 'link') OR expires_at < ?",
                (hash_of(secret), time.time()),
            )
            return self._issue(token.name, "session", SESSION_SECONDS)

    def sign_out(self, session: str) -> None:
        self._database.execute("DELETE FROM secrets WHERE hash = ? AND kind = 'session'", (hash_of(session),))

    def remember_site(self, origin: str) -> None:
        """Note where the server is, for the sign-in links that other processes print."""
        self._database.execute("REPLACE INTO settings VALUES ('site', ?)", (origin,))

    def last_site(self) -> str | None:
        rows = self._database.execute("SELECT value FROM settings WHERE name = 'site'")
        return str(rows[0][0]) if rows else None

    def _issue(self, name: str, kind: Kind, seconds: float | None) -> str:
        secret = f"hr{kind[0]}_{secrets.token_urlsafe(32)}"
        row = hash_of(secret), kind, self._number(name), seconds and time.time() + seconds
        self._database.execute("INSERT INTO secrets VALUES (?, ?, ?, ?)", row)
        return secret

    def _number(self, name: str) -> int:
        query = "SELECT number FROM tokens WHERE name = ? AND revoked_at IS NULL"
        if rows := _NAME.fullmatch(name) and self._database.execute(query, (name,)):
            return int(rows[0][0])
        raise NotFound(f"No token in use is named {name!r}. `handrail tokens` lists them.")


def hash_of(secret: str) -> str:
    """A fast hash is enough, because a secret is 256 random bits and not a password."""
    return sha256(secret.encode(errors="replace")).hexdigest()


def _token(row: Any) -> Token:
    name, rights, created_at, revoked_at, groups, scope = row
    return Token(
        name, tuple(rights.split(",")), created_at, revoked_at, tuple(json.loads(groups)), json.loads(scope)
    )
