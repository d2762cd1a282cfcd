"""For testing agents without a real model."""

from handrail.testing.alone import run_agent
from handrail.testing.scripted import ScriptedModel

__all__ = ["ScriptedModel", "run_agent"]
