import pytest
from kit import agent, done

from handrail import Coordinator, FunctionModel
from handrail.compare import Case


@pytest.fixture
def sums():
    """`count` cases whose task is a number, and whose answer is its double."""
    return lambda count: [Case(str(n), str(2 * n), "odd" if n % 2 else "even") for n in range(1, count + 1)]


@pytest.fixture
def doubler():
    """A model that doubles a number, and lists what it was asked."""
    asked = []

    def double(request):
        asked.append(request.messages[-1]["content"])
        return str(2 * int(asked[-1]))

    model = FunctionModel(double, price=(1, 1), source="live")
    model.asked = asked
    return model


@pytest.fixture
def flow(doubler):
    """A flow that asks the model `calls` times, and spoils its answer to the tasks in `wrong`."""

    def build(wrong=(), calls=1, model=doubler, **options):
        def handle(context):
            replies = [model.ask(context.task_description) for _ in range(calls)]
            return done("no idea" if int(context.task_description) in wrong else replies[-1])

        return Coordinator([agent("solver", handle)], **options)

    return build
