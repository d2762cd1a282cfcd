"""Where each provider is, and where its key is found. No SDK is imported here."""

import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from handrail.protocol.errors import InputError, ModelError
from handrail.text import secrets


@dataclass(frozen=True)
class Provider:
    sdk: str
    url: str
    """Empty if every customer has their own."""
    url_variables: tuple[str, ...]
    key_variables: tuple[str, ...]


_OPENAI = Provider("openai", "https://api.openai.com/v1", ("OPENAI_BASE_URL",), ("OPENAI_API_KEY",))
PROVIDERS = {
    "gemini": Provider(
        "google.genai",
        "https://generativelanguage.googleapis.com",
        ("GOOGLE_GEMINI_BASE_URL",),
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    ),
    "openai": _OPENAI,
    "openai-responses": _OPENAI,
    "anthropic": Provider(
        "anthropic", "https://api.anthropic.com", ("ANTHROPIC_BASE_URL",), ("ANTHROPIC_API_KEY",)
    ),
    "ollama": Provider(
        "openai", "http://127.0.0.1:11434/v1", ("OLLAMA_BASE_URL", "OLLAMA_HOST"), ("OLLAMA_API_KEY",)
    ),
    "openrouter": Provider(
        "openai", "https://openrouter.ai/api/v1", ("OPENROUTER_BASE_URL",), ("OPENROUTER_API_KEY",)
    ),
    "azure": Provider("openai", "", ("AZURE_OPENAI_ENDPOINT",), ("AZURE_OPENAI_API_KEY",)),
    "vllm": Provider("openai", "http://127.0.0.1:8000/v1", ("VLLM_BASE_URL",), ("VLLM_API_KEY",)),
}
_ALIASES = {"google": "gemini"}


@dataclass(frozen=True)
class Endpoint:
    """One model on one server."""

    provider: str
    model: str
    url: str
    given_key: str | None = field(repr=False)
    key_variables: tuple[str, ...]

    @property
    def name(self) -> str:
        return f"{self.provider}:{self.model}"

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc.rpartition("@")[2]

    @property
    def is_default(self) -> bool:
        return self.host == urlsplit(PROVIDERS[self.provider].url).netloc

    @property
    def _may_need_no_key(self) -> bool:
        is_openai_lookalike = self.provider.startswith("openai") and not self.is_default
        return is_openai_lookalike or self.provider in ("ollama", "vllm")

    def key(self) -> str:
        """Read when first needed, so that an app can be imported, and its runs listed, without one."""
        if not self.url:
            raise ModelError(f"{self.name} needs a server: set {PROVIDERS[self.provider].url_variables[0]}.")
        key, source = (self.given_key or "").strip(), "api_key"
        for variable in self.key_variables:
            if not key:
                key, source = os.environ.get(variable, "").strip(), variable
        if not key:
            if self._may_need_no_key:
                return "none"  # the SDK insists on one
            how = f"set {' or '.join(self.key_variables)}" if self.key_variables else "pass api_key"
            raise ModelError(f"{self.name} needs a key: {how}.")
        secrets.remember(key)
        if not (key.isascii() and key.isprintable()):
            raise ModelError(f"{source} has characters that no key has. Copy it again.")
        return key


def endpoint(name: str, base_url: str | None, api_key: str | None) -> Endpoint:
    prefix, _, model = (part.strip() for part in name.partition(":"))
    prefix = _ALIASES.get(prefix.lower(), prefix.lower())
    if prefix not in PROVIDERS or not model:
        raise InputError(
            f"There is no model named {name!r}. Use local, local:small, local:large or PROVIDER:NAME, "
            f"where PROVIDER is one of {', '.join(PROVIDERS)}."
        )
    provider = PROVIDERS[prefix]
    set_variables = (variable for variable in provider.url_variables if os.environ.get(variable, "").strip())
    source = "base_url" if base_url else next(set_variables, "")
    url = (base_url or os.environ.get(source) or provider.url).strip().rstrip("/")
    if url or source:
        url = _checked(_ollama_url(url) if prefix == "ollama" else url, source)
    # A key from the environment is not meant for a server that is named in code.
    elsewhere = base_url and urlsplit(url).netloc != urlsplit(provider.url).netloc
    return Endpoint(prefix, model, url, api_key, () if elsewhere else provider.key_variables)


def _ollama_url(url: str) -> str:
    """Ollama's own variable may be a bare host, and leaves out the path of the OpenAI-compatible API."""
    if "://" not in url:
        url = f"http://{url}" if ":" in url.rpartition("]")[2] else f"http://{url}:11434"
    return url if url.endswith("/v1") else f"{url}/v1"


def _checked(url: str, source: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable():
            return url
    except ValueError:
        pass
    raise InputError(f"{source} must be a URL that starts with http:// or https://.")
