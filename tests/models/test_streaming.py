"""What a reader is shown while a reply is being written."""

import asyncio
import json
import threading

import pytest
from kit import agent, done
from provider_servers import Reader

from handrail import Agent, Coordinator, FunctionModel, HandoffContext, PassingFault, stream_text, tool
from handrail.models.streaming import listening
from handrail.testing import ScriptedModel

ANSWER = 'Größe "7" 😀\nis {in} stock.'


@tool
def find(order: str) -> str:
    return "found"


def letter_by_letter(*replies, **options):
    """A reply that is a pair breaks off with its second member."""
    script = list(replies)

    def write(_):
        reply = script.pop(0)
        text, fault = reply if isinstance(reply, tuple) else (reply, None)
        for letter in text:
            stream_text(letter)
        if fault:
            raise fault
        return text

    return FunctionModel(write, **options)


def final(answer):
    return json.dumps({"action": "final_answer", "arguments": {"answer": answer}})


def read_turn(model, **options):
    with listening(reader := Reader()):
        Agent("a", "Help.", model=model, tools=[find], **options).handle(HandoffContext("Hello"))
    return reader


@pytest.mark.parametrize("is_async", [False, True])
def test_text_arrives_in_pieces_without_the_thoughts_before_it(is_async):
    model = letter_by_letter("<think>Hm.</think>\n{a}<b")
    with listening(reader := Reader()):
        text = asyncio.run(model.aask("Hello")) if is_async else model.ask("Hello")
    assert reader.updates == list(text) == list("{a}<b")


def test_a_model_that_cannot_stream_gives_one_piece():
    with listening(reader := Reader()):
        ScriptedModel([ANSWER]).ask("Hello")
    assert reader.updates == [ANSWER]


@pytest.mark.parametrize("wrapping", ["{}", "```json\n{}\n```", "<think>{{}}</think> {}", "[{}]"])
def test_of_actions_the_reader_gets_only_the_final_answer_as_it_grows(wrapping):
    lookup = json.dumps({"action": "find", "arguments": {"order": "A-1"}})
    reader = read_turn(letter_by_letter(wrapping.format(lookup), wrapping.format(final(ANSWER))))
    assert reader.updates == list(ANSWER)


def test_words_before_a_call_are_shown_then_taken_back_and_the_call_is_not_shown():
    lookup = 'One moment.\n```json\n{"action": "find", "arguments": {"order": "A-1"}}\n```'
    assert read_turn(letter_by_letter(lookup, "Found.")).updates == [
        *"One moment.\n",
        Reader.RESET,
        *"Found.",
    ]


def test_words_that_are_sent_back_are_taken_from_the_reader():
    reader = read_turn(letter_by_letter('So {"action": "find", "arguments": {}} it is', "Hi"))
    assert reader.updates == [*"So ", Reader.RESET, *"Hi"]


def test_an_answer_that_holds_json_arrives_whole_in_the_end():
    answer = 'Use `x` [1] or\n```json\n{"a": 1}\n```\nand <b>go</b>.'
    assert "".join(read_turn(letter_by_letter(answer, native_tools=True)).updates) == answer


def test_a_typed_answer_is_not_for_the_reader_but_can_be_watched():
    assert read_turn(letter_by_letter(final([1])), output=list[int]).text_ever == ""
    seen = []
    assert letter_by_letter("[x", "[12]").ask("Count", list[int], watch=seen.append) == [12]
    assert seen == ["[", "[x", "[", "[1", "[12", "[12]"]


def test_a_stream_that_breaks_is_charged_reset_and_retried_and_a_replay_comes_whole():
    model = letter_by_letter(("No", PassingFault("lost", retry_after=0)), "Yes", max_tokens=500)
    readers = []

    def speak(_):
        readers.append(Reader())
        with listening(readers[-1]):
            text = model.ask("Hello")
        if len(readers) == 1:
            raise SystemExit
        return done(text)

    desk = Coordinator([agent("a", speak)])
    with pytest.raises(SystemExit):
        desk.execute("task", run_id="r1")
    run = desk.resume("r1")
    assert [reader.updates for reader in readers] == [[*"No", Reader.RESET, *"Yes"], ["Yes"]]
    assert run.usage.model_calls == 2 and run.usage.tokens > 500
    assert '"No"' not in json.dumps(desk.events("r1"))


def test_a_model_that_has_timed_out_is_no_longer_heard():
    go_on, ended = threading.Event(), threading.Event()

    def late(_):
        go_on.wait()
        stream_text("late")
        ended.set()

    model = FunctionModel(late)
    model.timeout, model.retries, model.fallback = 0.01, 0, letter_by_letter("Hi")
    with listening(reader := Reader()):
        model.ask("Hello")
    go_on.set()
    assert ended.wait(10) and reader.updates == ["H", "i"]


def test_a_model_that_another_model_asks_is_not_heard():
    inner = letter_by_letter("draft")
    with listening(reader := Reader()):
        FunctionModel(lambda _: inner.ask("Draft").upper()).ask("Hello")
    assert reader.updates == ["DRAFT"]
