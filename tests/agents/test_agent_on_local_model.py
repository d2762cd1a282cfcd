"""The real `local:small`, which makes no native tool calls."""

import pytest
from pydantic import BaseModel

from handrail import Agent, Coordinator, ModelError, TaskStatus, load_model, tool


class Line(BaseModel):
    item: str
    quantity: int


@pytest.fixture
def model(missing):
    model = load_model("local:small")
    try:
        model.prepare()
    except ModelError as error:
        missing(str(error))
    return model


def test_its_action_becomes_a_valid_proposal(model, tmp_path):
    @tool(writes=True)
    def place_order(line: Line) -> None:
        """Order more of an item."""

    agent = Agent("stock", "You place orders for a stock room.", model=model, tools=[place_order])
    run = Coordinator([agent], store=tmp_path / "runs.db").execute("Order 20 staplers.")
    assert run.status is TaskStatus.WAITING
    assert run.writes[0].arguments["line"]["quantity"] == 20
