"""For testing agents without a real model."""

from handrail.models.function import FunctionModel
from handrail.testing.alone import run_agent
from handrail.testing.scripted import ScriptedModel

__all__ = ["FunctionModel", "ScriptedModel", "run_agent"]
