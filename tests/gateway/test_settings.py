"""Reading the file of servers."""

import json

import pytest

from handrail import InputError
from handrail.gateway.settings import Trust, read_config


@pytest.fixture
def read(tmp_path):
    def read(content, encoding="utf-8"):
        text = content if isinstance(content, str) else json.dumps({"mcpServers": {"one": content}})
        (tmp_path / "servers.json").write_text(text, encoding)
        return read_config(tmp_path / "servers.json", Trust())[0]

    return read


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{", "is not JSON"),
        ("[]", "mcpServers"),
        ({}, 'either a "command" or a "url"'),
        ({"command": "a", "disabled": True}, "lists no server"),
        ({"command": "a", "args": "b c"}, "args"),
        ({"command": "a", "trustHints": "no"}, "trustHints"),
        ({"url": "ftp://localhost"}, "must start with http"),
        ({"command": "a", "env": {"KEY": "${NOT_SET_ANYWHERE}"}}, "NOT_SET_ANYWHERE"),
        ({"command": "/bin/handrail", "args": ["gateway"]}, "the gateway itself"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_of_vs_code_reads_in_any_unicode(read, encoding, monkeypatch):
    monkeypatch.setenv("PLACE", "café")
    entry = {"type": "stdio", "command": "a", "args": ["${env:PLACE}", "${NOT_SET_ANYWHERE:-b}", 7]}
    assert read(json.dumps({"servers": {"one": entry}}), encoding).command == ["a", "café", "b", "7"]


def test_a_key_in_a_urls_path_is_not_shown_to_the_approver(read):
    destination = read({"url": "https://mcp.example/s/4f1d9c0a7b3e4f1d9c0a7b3e4f1d/mcp"}).destination
    assert destination.startswith("https://mcp.example/s/***/mcp ")


def test_a_password_that_is_a_word_leaves_names_alone(read):
    secrets = read({"command": "a", "env": {"DB_PASSWORD": "postgres", "AUTH_PROVIDER": "github"}}).secrets
    assert secrets.hide("postgres_query on github, with postgres") == "postgres_query on github, with ***"


@pytest.mark.parametrize(
    "entry",
    [
        {"command": "a", "env": {"GITHUB_PERSONAL_ACCESS_TOKEN": "SECRET"}},
        {"command": "a", "env": {"DATABASE_URL": "postgres://me:SECRET@localhost/db"}},
        {"command": "a", "env": {"SSH_PASS": "SECRET"}},
        {"command": "a", "args": ["--api-key", "SECRET"]},
        {"command": "a", "args": ["--token=SECRET"]},
        {"command": "a", "args": ["--header", "Authorization: Bearer SECRET"]},
        {"command": "a", "args": ["postgres://me:SECRET@localhost/db"]},
        {"url": "http://me:SECRET@localhost/mcp"},
        {"url": "http://localhost/mcp?api_key=SECRET"},
        {"url": "http://localhost/mcp", "headers": {"Authorization": "Bearer SECRET"}},
    ],
)
def test_a_secret_is_hidden_and_still_tells_destinations_apart(read, entry):
    one, other = (
        read(json.loads(json.dumps(entry).replace("SECRET", word))) for word in ("xyzzy-1", "xyzzy-2")
    )
    assert one.secrets.hide({"said": ["it is xyzzy-1."]}) == {"said": ["it is ***."]}
    assert "xyzzy" not in one.destination
    assert one.destination != other.destination
