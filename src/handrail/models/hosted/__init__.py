"""Gemini, OpenAI, Anthropic, Ollama and any OpenAI-compatible server. They need the extra `hosted`."""

from handrail.models.hosted.model import HostedModel

__all__ = ["HostedModel"]
