"""Which servers the gateway stands in front of: one command, or the JSON file that clients already use."""

import hashlib
import json
import os
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec

from handrail.gateway import secrets
from handrail.protocol.errors import InputError

UNNAMED = "server"
"""The name of the server that is given as a command."""
_ALWAYS_INHERITED = ("HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER")
_OF_THE_SESSION = re.compile(
    r"""_ | (OLD)?PWD | SHLVL | PATH | TMPDIR | HOSTNAME | COLUMNS | LINES | COLORTERM | TERM(_.*)? | TMUX.* | STY
    | DISPLAY | WINDOWID | XAUTHORITY | INVOCATION_ID | JOURNAL_STREAM | SECURITYSESSIONID | SHELL_SESSION_ID | .*_PID
    | SSH_(AUTH_SOCK | CLIENT | CONNECTION | TTY)
    | (DBUS | WAYLAND | XPC | XDG_SESSION | ITERM | KITTY | GNOME | KONSOLE)_.*
    | (VSCODE | CURSOR | CLAUDE_CODE | PYTEST)_.*""",
    re.VERBOSE,
)
"""Variables that differ from one terminal or launch to the next, and so are no part of a server's settings."""
_LIKE_A_KEY = re.compile(r"(?<=/)(?=[^/]*\d)[^/]{24,}")
"""Some services put their key in the URL's path."""
_VARIABLE = re.compile(r"\$\{(?:env:)?([^}:]+(?::(?!-)[^}]*)?)(?::-([^}]*))?\}")


@dataclass(frozen=True)
class Trust:
    """What the user says of a server's tools. The names may have wildcards."""

    read: Sequence[str] = ()
    repeatable: Sequence[str] = ()
    hints: bool = False
    """Whether a tool that the server marks as read-only is taken for a read."""

    def __or__(self, other: "Trust") -> "Trust":
        both = [*self.read, *other.read], [*self.repeatable, *other.repeatable]
        return Trust(*both, self.hints or other.hints)


def is_named(patterns: Iterable[str], *names: str) -> bool:
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns for name in names)


@dataclass(frozen=True, repr=False)
class ServerSettings:
    """A `command` to start in a `folder`, or else a `url`."""

    name: str
    trust: Trust
    command: Sequence[str] = ()
    folder: str = ""
    env: Mapping[str, str] = field(default_factory=dict)
    session_env: Mapping[str, str] = field(default_factory=dict)
    """Variables that it gets as well, but that say nothing of where its writes go."""
    url: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    uses_sse: bool = False
    """Whether it speaks the HTTP transport of 2024."""

    @cached_property
    def secrets(self) -> secrets.Secrets:
        # Ours count too, because `${NAME}` may have put one anywhere.
        named = (os.environ, self.env, self.headers)
        in_settings = [secret for settings in named for secret in secrets.in_settings(settings)]
        return secrets.Secrets([*in_settings, *secrets.in_command(self.command), *secrets.in_url(self.url)])

    @cached_property
    def destination(self) -> str:
        """Where its writes go, for the approver. It ends in a fingerprint of the settings, secrets included."""
        if self.url:
            parts = urlsplit(self.url)
            place = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{_LIKE_A_KEY.sub(secrets.HIDDEN, parts.path)}"
        else:
            place = f"{shlex.join(self.command)} in {self.folder}"
        everything = json.dumps([self.command, self.folder, self.env, self.url, self.headers], sort_keys=True)
        # A slow hash, because the journal's readers could otherwise try passwords against it quickly.
        fingerprint = hashlib.pbkdf2_hmac("sha256", everything.encode(), b"handrail gateway", 20_000)
        return f"{self.secrets.hide(place)} (settings {fingerprint.hex()[:12]})"

    def environment(self) -> dict[str, str]:
        return {**self.session_env, **self.env}


def of_command(command: Sequence[str], trust: Trust) -> ServerSettings:
    """It gets our whole environment, because the client's `env` was meant for it. Handrail's own stays behind."""
    env: dict[str, str] = {}
    session_env: dict[str, str] = {}
    for name, value in os.environ.items():
        if _OF_THE_SESSION.fullmatch(name):
            session_env[name] = value
        elif not name.startswith("HANDRAIL_"):
            env[name] = value
    return ServerSettings(UNNAMED, trust, list(command), str(Path.cwd()), env, session_env)


class _Entry(msgspec.Struct, rename="camel"):
    """Clients keep settings of their own here too, so unknown ones are passed over."""

    command: str = ""
    args: list[str | int] = []
    cwd: str = ""
    env: dict[str, str | int | bool] = {}
    url: str = ""
    headers: dict[str, str] = {}
    type: str = ""
    disabled: bool = False
    read: list[str] = []
    repeatable: list[str] = []
    trust_hints: bool = False


def read_config(path: Path, trust: Trust) -> list[ServerSettings]:
    try:
        content = json.loads(path.expanduser().read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON, which has no comments or trailing commas: {error}.") from None
    entries = content.get("mcpServers", content.get("servers")) if isinstance(content, dict) else None
    if not isinstance(entries, dict):
        raise InputError(f'{path} needs its servers by name, under "mcpServers".')
    servers = []
    for name, given in entries.items():
        try:
            entry = msgspec.convert(given, _Entry)
            if not entry.disabled:
                servers.append(_server(name, entry, trust))
        except (msgspec.ValidationError, ValueError) as error:
            raise InputError(f"The server {name!r} in {path} cannot be used: {error}.") from None
    if not servers:
        raise InputError(f"{path} lists no server.")
    return servers


def _server(name: str, entry: _Entry, trust: Trust) -> ServerSettings:
    trust |= Trust(entry.read, entry.repeatable, entry.trust_hints)
    if not name.strip():
        raise ValueError("it needs a name")
    if bool(entry.command) == bool(entry.url):
        raise ValueError('it needs either a "command" or a "url"')
    if entry.url:
        url = _expanded(entry.url)
        if urlsplit(url).scheme not in ("http", "https") or not urlsplit(url).hostname:
            raise ValueError("its url must start with http:// or https://, and name a host")
        headers = {header: _expanded(value) for header, value in entry.headers.items()}
        return ServerSettings(name, trust, url=url, headers=headers, uses_sse=entry.type == "sse")
    command = [_expanded(word) for word in (entry.command, *entry.args)]
    if "gateway" in command[1:] and any(Path(word).name == "handrail" for word in command):
        raise ValueError("it is the gateway itself. Keep the servers in a file apart from the client's own")
    env = {variable: _expanded(value) for variable, value in entry.env.items()}
    inherited = {variable: os.environ[variable] for variable in _ALWAYS_INHERITED if variable in os.environ}
    folder = Path(_expanded(entry.cwd)).expanduser().resolve()
    return ServerSettings(name, trust, command, str(folder), env, inherited)


def _expanded(value: Any) -> str:
    """Clients write a variable as `${NAME}`, `${NAME:-default}` or `${env:NAME}`."""

    def look_up(match: re.Match[str]) -> str:
        found = os.environ.get(match[1], match[2])
        if found is None:
            raise ValueError(f"it uses {match[0]}, and no such environment variable is set")
        return found

    return _VARIABLE.sub(look_up, value) if isinstance(value, str) else json.dumps(value)
