"""An agent that a model drives."""

from handrail.agents.agent.agent import Agent

__all__ = ["Agent"]
