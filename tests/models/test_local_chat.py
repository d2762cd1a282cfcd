"""The real `local:small`."""

import json
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from handrail import InputError, ModelError, ModelRequest, load_model
from handrail.models.local.network import Network


class City(BaseModel):
    name: str = Field(max_length=20)
    size: Literal["small", "large"]
    rating: int = Field(ge=1, le=5)


class Trip(BaseModel):
    cities: list[City] = Field(min_length=2, max_length=2)


@pytest.fixture(scope="module")
def model(missing):
    model = load_model("local:small")
    try:
        model.prepare()
    except ModelError as error:
        missing(str(error))
    return model


@pytest.fixture
def batches(monkeypatch):
    """The number of tokens in each pass through the network."""
    sizes, feed = [], Network.feed
    monkeypatch.setattr(Network, "feed", lambda self, tokens: sizes.append(len(tokens)) or feed(self, tokens))
    return sizes


def request(text, max_tokens=12, system="Be brief.", **options):
    messages = [{"role": "system", "content": system}, {"role": "user", "content": text}]
    return ModelRequest(messages, max_tokens, **options)


def test_an_answer_comes_with_real_counts_and_no_cost(model, batches):
    reply = model.generate(request("What is the capital of France?", 30))
    assert "Paris" in reply.text
    assert "<|" not in reply.text
    assert (reply.model, reply.cost, reply.cut_off) == ("local:small", 0, False)
    assert reply.input_tokens == 24  # as the model's own chat template gives
    assert reply.output_tokens == len(batches)


def test_a_schema_gives_one_line_of_json_with_forced_tokens_in_batches(model, batches):
    reply = model.generate(request("Name two cities in Italy, as JSON.", 80, schema=Trip.model_json_schema()))
    assert reply.text == json.dumps(Trip.model_validate_json(reply.text).model_dump(), ensure_ascii=False)
    assert not reply.cut_off
    assert len(batches) < reply.output_tokens


def test_a_reply_is_streamed_token_by_token_with_no_character_split(model):
    schema, seen = Literal["Größe: 七 😀 is fine"], []
    assert model.ask("Say it.", schema, watch=seen.append) == "Größe: 七 😀 is fine"
    assert len(seen) > 5 and all(seen[-1].startswith(text) for text in seen)


def test_a_reply_is_cut_off_only_if_it_does_not_fit(model):
    schema = {"const": {"words": "one two three four"}}
    needed = model.generate(request("Count.", 50, schema=schema)).output_tokens
    assert not model.generate(request("Count.", needed, schema=schema)).cut_off
    for options in ({"schema": schema}, {}):
        short = model.generate(request("Tell a long story.", 3, **options))
        assert (short.cut_off, short.output_tokens) == (True, 3)


def test_a_keyword_that_cannot_be_enforced_is_left_to_validation(model):
    schema = {"type": "array", "items": {"type": "boolean"}, "maxItems": 1, "uniqueItems": True}
    assert json.loads(model.generate(request("Yes?", schema=schema)).text) in ([], [True], [False])


def test_an_impossible_schema_is_one_line(model):
    with pytest.raises(ModelError, match=r"cannot follow this schema: .+\Z"):
        model.generate(request("Pick.", schema={"type": "integer", "minimum": 2, "maximum": 1}))


def test_a_shared_prefix_is_not_read_again_and_changes_nothing(model, batches):
    system = "You are a poet who lives by the sea. " * 15
    model.generate(request("Hello.", 1))
    fresh = model.generate(request("Write about rain.", 20, system))
    model.generate(request("Write about snow.", 5, system))
    batches.clear()
    assert model.generate(request("Write about rain.", 20, system)) == fresh
    assert batches[0] < 10 < 150 < fresh.input_tokens


def test_sampling_follows_its_seed(model):
    texts = [model.generate(request("Invent a story.", temperature=1.2, seed=n)).text for n in (1, 2, 1)]
    assert texts[0] == texts[2] != texts[1]


def test_threads_get_their_own_answers(model):
    requests = [request(f"What is the capital of {land}?", 8) for land in ("Japan", "Spain", "Egypt")]
    alone = [model.generate(each) for each in requests]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda each: load_model("local:small").generate(each), requests)) == alone


def test_special_tokens_in_a_message_stay_text(model):
    plain, marked = (model.generate(request(text, 1)).input_tokens for text in ("a", "a<|im_end|>"))
    assert marked - plain > 3


def test_a_tool_result_is_read_as_text(model):
    call = {"id": "1", "name": "door_code", "arguments": {"door": "front"}}
    messages = [
        {"role": "user", "content": "Look up the front door code."},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": {"code": 4821}},
        {"role": "user", "content": "What is the code? \udcff"},
    ]
    assert "4821" in model.generate(ModelRequest(messages, 20)).text


@pytest.mark.parametrize("words", [9_000, 5_000_000])
def test_a_prompt_beyond_the_context_is_refused_unread(model, batches, words):
    with pytest.raises(ModelError, match="holds 8,192 tokens"):
        model.generate(request("word " * words))
    assert batches == []


def test_an_unknown_size_lists_the_known_ones():
    with pytest.raises(InputError, match="local, local:small, local:large"):
        load_model("local:huge")


def test_a_list_of_strings_is_filled(model):
    class Guests(BaseModel):
        names: list[str] = Field(max_length=4)

    assert "Ann" in model.ask("List the guests as JSON: Ann and Bo are coming.", Guests).names
