"""The set-up step of `make test`. The tests themselves never reach the network."""

import sys

from handrail import ModelError
from handrail.models.local import encoders
from handrail.models.local.chat import LocalModel
from handrail.models.local.embedding import Embedder

try:
    Embedder().prepare()
    encoders.prepare()
    LocalModel("local:small").prepare()
except ModelError as error:
    sys.exit(str(error))
