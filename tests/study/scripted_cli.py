"""Runs the command line with a model that gives the replies in STUDY_REPLIES."""

import json
import os

import handrail
from handrail.agents.routing import cache
from handrail.testing import ScriptedModel

cache._FILE = os.environ["STUDY_ROUTER_CACHE"]  # one for all tests, or each would embed the examples again
handrail.load_model = lambda name=None: ScriptedModel(json.loads(os.environ["STUDY_REPLIES"]))

from handrail.cli import main  # noqa: E402

main()
