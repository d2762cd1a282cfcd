import pytest
from provider_servers import KEY, Server

from handrail.models.hosted.providers import PROVIDERS


@pytest.fixture
def serve(monkeypatch, missing, tmp_path):
    """Starts a server, and points the provider's usual variables at it."""
    try:
        import pydantic_ai  # noqa: F401
    except ImportError:
        missing("the extra hosted is not installed")
    for provider in PROVIDERS.values():
        for variable in provider.url_variables + provider.key_variables:
            monkeypatch.delenv(variable, raising=False)
    monkeypatch.delenv("OPENAI_API_VERSION", raising=False)
    # These servers speak plain HTTP, and loading the certificate authorities would be most of each test's work.
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    servers = []

    def start(wire, *script):
        servers.append(Server(wire, script))
        for variable, value in zip(wire.variables, (servers[-1].url, KEY), strict=True):
            monkeypatch.setenv(variable, value)
        return servers[-1]

    yield start
    for server in servers:
        server.stop()
