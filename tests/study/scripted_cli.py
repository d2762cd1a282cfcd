"""Runs the command line with a model that gives the replies in STUDY_REPLIES."""

import json
import os

import handrail
from handrail.testing import ScriptedModel

handrail.load_model = lambda name=None: ScriptedModel(json.loads(os.environ["STUDY_REPLIES"]))

from handrail.cli import main  # noqa: E402

main()
