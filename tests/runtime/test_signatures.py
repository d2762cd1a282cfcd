"""Tools as people write them: what is accepted, what a model is shown, and what only the run can fill in."""

import asyncio
import copy
import datetime
import decimal
import enum
import functools
import ipaddress
import pathlib
import re
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple, NewType, Optional

import annotated_types
import pytest
from kit import agent, approve, done
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    HttpUrl,
    PositiveInt,
    StrictInt,
    StringConstraints,
    ValidationError,
    validate_call,
)
from typing_extensions import TypeAliasType, TypedDict

from handrail import AgentResult, Coordinator, FromRun, InputError, Tool, ToolError, tool
from handrail.runtime.signatures import from_run_values, taken_by
from handrail.testing import run_agent


class Colour(enum.Enum):
    RED = "red"


class Level(enum.IntEnum):
    LOW = 1


class Line(BaseModel):
    n: int = Field(le=10)


class Exact(Line):
    model_config = ConfigDict(extra="forbid")


class Tree(BaseModel):
    n: int
    below: list["Tree"] = []


class Cat(BaseModel):
    kind: Literal["cat"]


class Dog(BaseModel):
    kind: Literal["dog"]
    n: int


class Row(TypedDict):
    n: int


class Pair(NamedTuple):
    a: int
    b: int


@dataclass
class Point:
    n: int


def even(n):
    if n % 2:
        raise ValueError("it is odd")
    return n


def split(value):
    return value.split(",") if isinstance(value, str) else value


Small = TypeAliasType("Small", Annotated[int, Field(lt=5)])
REQUIRED = object()
ANNOTATIONS = [
    *(int, float, str, bool, Any, int | None, int | str, Literal["red", 1], Colour, Level, StrictInt),
    *(PositiveInt, Small, NewType("Id", int), list[int], set[int], tuple[int, int], tuple[int, ...]),
    *(Sequence[str], dict[str, int], Mapping[int, str], Line, Exact, Tree, Row, Pair, Point, list[Line]),
    *(datetime.date, datetime.datetime, datetime.time, decimal.Decimal, uuid.UUID),
    *(pathlib.Path, HttpUrl, ipaddress.IPv4Address, bytes, re.Pattern),
    Annotated[int, "in cents", Field(gt=0), annotated_types.Le(5000)],
    Annotated[int, Field(default=3, multiple_of=2)],
    Annotated[int, AfterValidator(even)],
    Annotated[list[int], BeforeValidator(split)],
    Annotated[str, StringConstraints(strip_whitespace=True, min_length=2)],
    Annotated[Cat | Dog, Field(discriminator="kind")],
    list[Annotated[int, Field(ge=2)]] | None,
]
DEFAULTS = [
    (int, 5),
    (int, Field(le=5000)),
    (int, Field(..., gt=0, le=5000)),
    (int, Field(strict=True)),
    (int, Field(0, gt=0, validate_default=True)),
    (float, Field(1.5, ge=0, lt=2)),
    (str, Field(default="Oslo", pattern="^r", max_length=3)),
    (list[int], Field(default_factory=list, max_length=1)),
    (int | None, Field(None, le=5)),
    (decimal.Decimal, Field(max_digits=2)),
    (Annotated[int, Field(gt=0)], Field(2, le=7)),
    (Annotated[int, Field(le=1)], Field(le=7)),
]
VALUES = [
    *(None, True, 0, 1, 2, 7, -1, 5001, 1.5, 2.0, "", "7", "1.5", "red", " x ", "1,2", "yes", "("),
    *("2026-03-01", "2026-03-01T10:00:00", "10:00", "P1D", "https://example.org/", "192.0.2.1", str(uuid.UUID(int=1))),
    *([], [1], [2, 3], ["a"], [{"n": 1}], {}, {"n": 1}, {"n": 11}, {"n": 1, "more": 2}, {"1": "a"}),
    *({"kind": "cat"}, {"kind": "dog"}, {"n": 1, "below": [{"n": "x"}]}, '{"n": 1}'),
]  # fmt: skip


def outcome(call, arguments):
    try:
        return call(**arguments)
    except (ToolError, ValidationError):
        return "refused"


@pytest.mark.parametrize(("annotation", "default"), [(each, REQUIRED) for each in ANNOTATIONS] + DEFAULTS)
def test_a_tool_takes_what_validate_call_takes_and_gets_the_same_values(annotation, default):
    def function(*, x: annotation):
        return repr(x.normalize() if isinstance(x, decimal.Decimal) else x)

    function.__kwdefaults__ = None if default is REQUIRED else {"x": default}
    attempts = [{}, {"x": 1, "y": 1}, *({"x": value} for value in VALUES)]
    ours, theirs = tool(function), validate_call(function)
    expected = {repr(each): outcome(theirs, each) for each in attempts}
    assert {repr(each): outcome(ours, each) for each in attempts} == expected
    assert len(set(expected.values())) > 1


def test_the_limit_and_the_default_of_a_field_hold_for_a_write():
    @tool(writes=True)
    def refund(cents: int = Field(le=5000), tags: list[str] = Field(default_factory=list)): ...  # noqa: B008

    assert refund.propose(900).arguments == {"cents": 900, "tags": []}
    assert refund.schema["required"] == ["cents"]
    with pytest.raises(ToolError, match="less than or equal to 5000"):
        refund.propose(999_999)


def test_a_parameter_may_have_any_name_and_answers_to_its_alias_too():
    @tool(writes=True)
    def send(_id: int, schema: int, model_config: int, from_: int = Field(alias="from")): ...

    given = {"_id": 1, "schema": 2, "model_config": 3}
    assert send.propose(**given, **{"from": 4}).arguments == given | {"from_": 4}
    with pytest.raises(ToolError, match="#_id: Extra"):
        send.propose(**{"#_id": 1}, schema=2, model_config=3, from_=4)


def takes_many(*numbers: int): ...
def takes_any(**fields: int): ...
def takes_by_place(n: int, /): ...
def takes_code(then: Callable[[], int]): ...
def takes_a_stream(numbers: Iterable[int]): ...
def takes_the_unknown(thing: "Undefined"): ...  # noqa: F821


@pytest.mark.parametrize(
    "function", [takes_many, takes_any, takes_by_place, takes_code, takes_a_stream, takes_the_unknown, "text"]
)
def test_what_cannot_be_a_tool_is_refused_when_it_is_made(function):
    with pytest.raises(InputError):
        tool(function)


def fetch(client: object, item: "int", tenant: str, api_key: str = "") -> "list[str]":
    """Fetch an item.

    Args:
        item: Its number.
        api_key: Kept in the vault.
    """
    return [tenant, api_key]


def logged(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


def bound():
    return functools.partial(fetch, object(), tenant="acme", api_key="k-1")


@pytest.mark.parametrize(
    "function",
    [bound(), functools.update_wrapper(bound(), fetch), logged(functools.update_wrapper(bound(), fetch))],
)
def test_what_a_partial_binds_is_hidden_and_fixed(function):
    made = tool(function)
    assert (made.name, made.description, made(1)) == ("fetch", "Fetch an item.", ["acme", "k-1"])
    assert made.schema["properties"] == {
        "item": {"description": "Its number.", "title": "Item", "type": "integer"}
    }
    with pytest.raises(ToolError, match="tenant: Extra"):
        made(1, tenant="other")
    assert taken_by(function, {"item": 1, "tenant": "other"}) == {"item": 1}


def test_a_partial_of_a_function_that_takes_any_keyword_keeps_what_it_binds():
    function = functools.partial(lambda **fields: fields, tenant="acme")
    assert taken_by(function, {"item": 1, "tenant": "other"}) == {"item": 1}


def test_a_tool_can_stand_where_a_function_is_wanted():
    find = tool(lambda n, idempotency_key: n, name="find")
    assert taken_by(tool(lambda n: None, writes=True, lookup=find).lookup, {"n": 1}) == {"n": 1}


class Shop:
    def __init__(self, name):
        self.name, self.sold = name, []

    @tool
    def stock(self, item: str) -> str:
        return f"{item} at {self.name}"

    def _address(self):
        return self.name

    def _take_back(self, item: str):
        self.sold.remove(item)

    @tool(writes=True, destination=_address, undo=_take_back, check=lambda self, item: None)
    def sell(self: "Shop", item: str):
        self.sold.append(item)

    @tool
    def hours(day: str) -> str:
        return day


def test_a_method_and_the_methods_among_its_options_are_bound_to_their_instance(store):
    north = Shop("north")
    desk = Coordinator(
        [agent("a", lambda c: AgentResult.propose(north.sell.propose("tea")), tools=[north.sell])],
        store=store,
    )
    run = desk.execute("task")
    assert (approve(desk).writes[0].destination, north.sold) == ("north", ["tea"])
    desk.undo(run.run_id)
    approve(desk)
    assert north.sold == []
    south = copy.copy(north)
    south.name = "south"
    assert (north.stock("tea"), south.stock("tea"), north.hours("Monday")) == (
        "tea at north",
        "tea at south",
        "Monday",
    )
    with pytest.raises(ToolError, match="from an instance"):
        Shop.stock("tea")


def test_an_agent_has_the_method_of_one_instance_only():
    north, south = Shop("north"), Shop("south")

    def run(shop):
        return Coordinator([agent("a", lambda c: done(shop.stock("tea")), tools=[north.stock])]).execute(
            "task"
        )

    assert run(north).output == "tea at north"
    assert "not given the tool" in run(south).error


def test_a_callable_object_is_typed_by_its_call_and_runs_on_the_callers_loop():
    class Doubler:
        """Holds a connection."""

        limit: str

        async def __call__(self, limit: "PositiveInt") -> int:
            """Double a number."""
            self.loop = asyncio.get_running_loop()
            return limit * 2

    async def use():
        return await made.acall("4"), doubler.loop is asyncio.get_running_loop()

    made = tool(doubler := Doubler())
    assert (made.name, made.description, asyncio.run(use())) == ("Doubler", "Double a number.", (8, True))
    with pytest.raises(ToolError, match="greater than 0"):
        made.call(0)


@pytest.mark.parametrize(
    "section",
    [
        "Args:\n    order (str): The order's\n        number: as printed.\n\n    cents: How much.",
        "Parameters\n----------\norder : str\n    The order's\n    number: as printed.\ncents\n    How much.",
        ":param order: The order's\n    number: as printed.\n:type order: str\n:param int cents: How much.",
        "Arguments:\n- order: The order's number: as printed.\n- cents: How much.",
    ],
)
def test_a_docstring_describes_the_parameters_and_loses_nothing_else(section):
    def refund(order: str, cents: int): ...

    rest = "Never refund a closed account.\n\nReturns:\n    cents: What is left."
    refund.__doc__ = f"Refund an order.\n\n{section}\n\n{rest}"
    made = tool(refund)
    assert made.description == f"Refund an order.\n\n{rest}"
    described = [field["description"] for field in made.schema["properties"].values()]
    assert described == ["The order's number: as printed.", "How much."]


def test_the_description_nearest_to_a_parameter_wins():
    @tool
    def price(a: Annotated[str, "text"], b: Annotated[str, "text", Field(description="field")], c: str):
        """A price.

        Args:
            a: docstring
            b: docstring
            c: docstring
        """

    assert [field["description"] for field in price.schema["properties"].values()] == [
        "text",
        "field",
        "docstring",
    ]


Customer = Annotated[str, FromRun("customer")]
AliasedCustomer = TypeAliasType("AliasedCustomer", Customer)


@pytest.mark.parametrize(
    "annotation",
    [Customer, Optional[Customer], Annotated[Customer | None, "who"], AliasedCustomer, "Customer"],  # noqa: UP045
)
def test_a_parameter_from_the_run_is_hidden_and_cannot_be_supplied(annotation):
    def orders(whose: annotation, year: int):
        """List orders.

        Args:
            whose: The customer.
        """
        return [whose, year]

    read, write = tool(orders), tool(orders, writes=True)
    assert "whose" not in f"{read.schema} {read.description}"
    assert write.propose(2026).arguments == {"year": 2026}
    assert from_run_values(orders, {"customer": "c-9"}) == {"whose": "c-9"}
    clerk = agent("a", lambda c: done(read(2026)), tools=[read])
    assert run_agent(clerk, "task", metadata={"customer": "c-9"}).output == ["c-9", 2026]
    for use in (read, write.propose):
        with pytest.raises(ToolError, match="whose"):
            use(year=2026, whose="c-1")
    with pytest.raises(ToolError, match="needs 'customer'"):
        read(2026)


class Filter(BaseModel):
    whose: Customer


@dataclass
class Query:
    whose: "Customer"


@pytest.mark.parametrize(
    ("annotation", "default"),
    [
        (list[Customer], None),
        (dict[str, AliasedCustomer] | None, None),
        (Filter, None),
        (list[Query], None),
        (Annotated[str, FromRun], None),
        (Annotated[Customer, FromRun("other")], None),
        ("Annotated[Undefined, FromRun('customer')]", None),
        (str, FromRun("customer")),
    ],
)
def test_a_mark_that_would_fill_nothing_is_refused(annotation, default):
    def orders(whose: annotation = default): ...

    with pytest.raises(InputError, match="FromRun cannot fill whose"):
        tool(orders)
    with pytest.raises(InputError, match="FromRun cannot fill whose"):
        tool(lambda: None, writes=True, lookup=orders)


def test_a_fallback_gets_what_came_from_the_run():
    @tool(fallback=lambda whose: f"cached for {whose}")
    def balance(whose: Customer) -> str:
        raise OSError("down")

    clerk = agent("a", lambda c: done(balance()), tools=[balance])
    assert run_agent(clerk, "task", metadata={"customer": "c-9"}).output == "cached for c-9"


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"check": lambda cents: None}, "cannot have check with writes=False"),
        ({"on_refused": "tell_agent"}, "cannot have on_refused"),
        ({"writes": True, "on_refused": "retry"}, "must be"),
        ({"writes": True, "preview": "Refunds it"}, "must be a function"),
        ({"writes": True, "check": lambda amount: None}, "needs amount"),
        ({"writes": True, "check": lambda cents: (yield)}, "generator"),
    ],
)
def test_an_option_that_could_not_work_is_refused(options, said):
    with pytest.raises(InputError, match=said):
        tool(lambda cents: None, **options)


def echo(**arguments):
    return arguments


SCHEMA = {
    "$schema": "http://json-schema.org/draft-07/schema#",
    "type": "object",
    "properties": {
        "name": {"type": "string", "pattern": r"^\p{Lu}(?<rest>\p{Ll}+)$"},
        "nickname": {"$ref": "#/properties/name"},
        "child": {"$ref": "#"},
        "far": {"$ref": "https://schemas.invalid/far.json"},
    },
    "anyOf": [{"required": ["name"]}, {"required": ["nickname"]}],
}


def test_a_tool_from_a_schema_keeps_the_schema_and_the_arguments_as_they_are():
    made = Tool.from_schema(echo, name="greet", description="Greet.", schema=SCHEMA)
    assert (made.name, made.description, made.schema) == ("greet", "Greet.", SCHEMA)
    arguments = {"nickname": "Émile", "child": {"name": "Zoë"}, "self": 1}
    assert made(**arguments) == arguments


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({}, "not valid under any|required"),
        ({"nickname": "r2"}, "nickname: 'r2' does not match"),
        ({"name": "Al", "child": {"name": "x"}}, "child: name: 'x' does not match"),
        ({"name": "Al", "far": 1}, "cannot check them"),
        ({"name": "Al", "n": float("nan")}, "it is nan"),
        ({"name": "x" * 100_000}, r"^.{,600}does not match"),
    ],
)
def test_a_tool_from_a_schema_refuses_what_the_schema_does(arguments, said):
    with pytest.raises(ToolError, match=said):
        Tool.from_schema(echo, schema=SCHEMA, writes=True).propose(**arguments)


@pytest.mark.parametrize(
    "schema", [{"type": "array"}, {"required": "n"}, {"pattern": "("}, [], {"$schema": []}]
)
def test_a_schema_that_is_not_valid_is_refused(schema):
    with pytest.raises(InputError, match="The schema of echo"):
        Tool.from_schema(echo, schema=schema)


def test_a_tool_from_a_schema_takes_its_key_and_its_customer_from_handrail_alone():
    def pay(whose: Customer, idempotency_key, **arguments): ...

    schema = {"properties": {"whose": {"type": "string"}, "cents": {}}, "required": ["whose"]}
    made = Tool.from_schema(pay, schema=schema, writes=True)
    assert made.schema == {"properties": {"cents": {}}, "required": []}
    assert made.signature.validate({"cents": 1, "whose": "c-9"})[1] == {"cents": 1, "whose": "c-9"}
    with pytest.raises(ToolError, match="not of type 'string'"):
        made.signature.validate({"whose": 9})
    for name in ("whose", "idempotency_key"):
        with pytest.raises(ToolError, match=f"{name} is not permitted"):
            made.propose(**{name: "x"})
