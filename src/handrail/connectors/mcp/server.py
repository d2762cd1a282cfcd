"""Which of a server's tools are writes, and what each kind of answer says about a write."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Self

from mcp import MCPError, types

from handrail.connectors.http import LARGEST_RECEIPT
from handrail.connectors.mcp.connection import Connection, NoSuchTool, Unreachable
from handrail.connectors.mcp.results import data_of, with_attachments
from handrail.protocol.data import encode
from handrail.protocol.errors import HandrailError, InputError, PassingFault, WriteNotSent
from handrail.runtime.tools import Tool

_NO_USE_RETRYING = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND)
_MAY_ALLOW_MORE = {"additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "$ref", "if"}


class McpServer:
    """An MCP server: a URL, or a command as a list of words, which is started on first use.

    A URL may have a bearer `token`. A command gets the variables in `env`, and no others of ours but the
    likes of `PATH` and `HOME`. `timeout` is the seconds that one request may take.
    """

    def __init__(
        self,
        server: str | Sequence[str],
        *,
        token: str | None = None,
        env: Mapping[str, str] | None = None,
        timeout: float = 60.0,
    ) -> None:
        if not timeout > 0:
            raise InputError("The timeout must be above 0 seconds.")
        self._connection = Connection(server, token, env or {}, timeout)

    def __repr__(self) -> str:
        return f"McpServer({self._connection.name!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the connection, and the command's process. A later call opens it again."""
        self._connection.close()

    def tools(
        self,
        *,
        read_only: Collection[str] = (),
        idempotent: Collection[str] = (),
        trust_hints: bool = False,
        prefix: str = "",
        attachments: bool = False,
    ) -> list[Tool]:
        """Its tools. Each is a write, which needs approval, unless it is named in `read_only`.

        A write named in `idempotent` may be sent again after a crash. With `trust_hints`, the server's own
        word counts for both. `prefix` goes before each name, to keep two servers' tools apart. A tool
        whose schema is not valid is left out, with a warning that names it. With `attachments`, the images and
        PDFs that a read returns are kept, for a model that can look at them.
        """
        offered = self._connection.tools()
        names = [spec.name for spec in offered]
        reads, repeatable = _named(read_only, names), _named(idempotent, names)
        if trust_hints:
            hints = {spec.name: spec.annotations for spec in offered if spec.annotations}
            reads |= {name for name, hint in hints.items() if hint.read_only_hint}
            repeatable |= {name for name, hint in hints.items() if hint.idempotent_hint}
        tools = []
        for spec in offered:
            try:
                writes = spec.name not in reads
                tools.append(self._tool(spec, prefix, writes, spec.name in repeatable, attachments))
            except InputError as error:
                problem = self._connection.scrubber.line(f"The MCP tool {spec.name!r} is left out. {error}")
                warnings.warn(problem, stacklevel=2)
        return tools

    def _tool(self, spec: types.Tool, prefix: str, writes: bool, idempotent: bool, attachments: bool) -> Tool:
        def call(**arguments: Any) -> Any:
            if writes:
                return self._write(spec.name, arguments)
            return self._read(spec.name, arguments, attachments)

        return Tool.from_schema(
            call,
            name=prefix + spec.name,
            description=self._connection.scrubber.text(spec.description or ""),
            schema=_closed(spec.input_schema),
            writes=writes,
            destination=f"{spec.name} on {self._connection.name}" if writes else "",
            idempotent=writes and idempotent,
        )

    def _read(self, name: str, arguments: dict[str, Any], attachments: bool) -> Any:
        try:
            result = self._connection.call(name, arguments)
        except Exception as error:
            is_lasting = isinstance(error, MCPError) and error.code in _NO_USE_RETRYING
            kind = HandrailError if is_lasting or isinstance(error, NoSuchTool) else PassingFault
            raise kind(self._connection.describe(error)) from None
        if attachments:
            return with_attachments(result, self._connection.scrubber)
        return data_of(result, self._connection.scrubber)

    def _write(self, name: str, arguments: dict[str, Any]) -> Any:
        try:
            result = self._connection.call(name, arguments)
        except (Unreachable, NoSuchTool) as error:
            raise WriteNotSent(str(error)) from None
        except Exception as error:
            # No error code proves that the tool did not run. The official servers send "invalid params" for a
            # validation error inside the tool, and a tool may pass on any error that it got from elsewhere.
            raise PassingFault(self._connection.describe(error)) from None
        receipt = data_of(result, self._connection.scrubber)
        return receipt if len(encode(receipt)) <= LARGEST_RECEIPT else None


def _closed(schema: dict[str, Any]) -> dict[str, Any]:
    """Servers drop arguments that they do not know, and a person would have approved those in vain."""
    if "properties" in schema and not _MAY_ALLOW_MORE & schema.keys():
        return {**schema, "additionalProperties": False}
    return schema


def _named(chosen: Collection[str], names: list[str]) -> set[str]:
    wanted = {chosen} if isinstance(chosen, str) else set(chosen)
    if unknown := sorted(wanted - set(names)):
        raise InputError(f"The server has no tool named {unknown[0]!r}. It has: {', '.join(names)}.")
    return wanted
