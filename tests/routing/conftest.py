import pytest

from handrail import ModelError
from handrail.models.local.embedding import Embedder


@pytest.fixture(scope="session", autouse=True)
def _embedding_model(missing):
    try:
        Embedder().prepare()
    except ModelError as error:
        missing(str(error))


@pytest.fixture
def desk_routes():
    return {
        "billing": [
            "I was charged twice",
            "where is my invoice?",
            "I want a refund",
            "update my credit card",
            "why did the price go up",
        ],
        "access": [
            "I can't log in",
            "reset my password",
            "my account is locked",
            "the two-factor code never arrives",
            "I lost access to my email",
        ],
    }
