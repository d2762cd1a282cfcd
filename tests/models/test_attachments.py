"""Images and PDFs, in a task's history and in a tool's result."""

import base64
import io
import json

import pytest
from provider_servers import WIRES, Anthropic, Chat, Ollama, Say, Vllm, signature
from pypdf import PdfWriter

from handrail import (
    Agent,
    Budget,
    Coordinator,
    FunctionModel,
    HandoffContext,
    HostedModel,
    InputError,
    ModelError,
    attachment,
    load_model,
    tool,
)
from handrail.testing import ScriptedModel

PHOTO = b"\x89PNG\r\n\x1a\n" + b"photo!" * 20_000
ENCODED = base64.b64encode(PHOTO).decode()


def pdf(pages):
    writer, file = PdfWriter(), io.BytesIO()
    for _ in range(pages):
        writer.add_blank_page(100, 100)
    writer.write(file)
    return file.getvalue()


def said(*content):
    return [{"role": "user", "content": list(content)}]


def files_in(value):
    """The base64 that a request holds in fields of its own, as against inside some text."""
    if isinstance(value, dict | list):
        inner = value.values() if isinstance(value, dict) else value
        return [file for part in inner for file in files_in(part)]
    data = str(value).rpartition(";base64,")[2]
    return [base64.urlsafe_b64decode(data)] if data.startswith(("iVBOR", "JVBER")) else []


@pytest.mark.parametrize("wire", WIRES[:4], ids=type)
def test_an_image_and_a_pdf_reach_the_model_as_files(serve, wire, tmp_path):
    (tmp_path / "bill.PDF").write_bytes(pdf(2))
    server = serve(wire, Say("A bill."))
    task = HandoffContext("What is this?", said(attachment(PHOTO), attachment(tmp_path / "bill.PDF")))
    run = Coordinator([Agent("a", "", model=wire.model)], budget=Budget(tokens=25_000)).execute(task)
    assert (run.error, files_in(server.bodies)) == (None, [PHOTO, pdf(2)])


@pytest.mark.parametrize(
    "part",
    [
        {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{ENCODED}"}},
        {"type": "input_image", "image_url": f"data:image/png;base64,{ENCODED}"},
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": ENCODED}},
        {"type": "image", "mimeType": "image/png", "data": ENCODED},
        {"inline_data": {"mime_type": "image/png", "data": ENCODED}},
    ],
    ids=["chat", "responses", "anthropic", "mcp", "gemini"],
)
def test_an_image_in_a_providers_own_spelling_is_an_image_too(serve, part):
    server, prompt = serve(Anthropic(), Say("A photo.")), said({"type": "text", "text": "Look:"}, part)
    load_model(Anthropic.model).ask(prompt)
    [text, image] = server.bodies[0]["messages"][0]["content"]
    assert (text["text"], image["type"], files_in(image)) == ("Look:", "image", [PHOTO])
    with pytest.raises(ModelError, match=r"local cannot take an attachment \(image/png\)"):
        load_model("local").ask(prompt)
    assert FunctionModel(lambda request: str(request.messages == prompt)).ask(prompt) == "True"


@pytest.mark.parametrize("wire", [Ollama(), Vllm()], ids=type)
def test_a_model_that_cannot_take_a_file_says_so_or_leaves_it_to_its_fallback(serve, wire):
    server, spare = serve(wire, Say("Hi")), serve(Anthropic(), Say("A bill."))
    prompt = said(attachment(pdf(1), name="bill.pdf"))
    with pytest.raises(ModelError, match=r"cannot take bill\.pdf \(application/pdf\)"):
        load_model(wire.model).ask(prompt)
    assert HostedModel(wire.model, fallback=Anthropic.model).ask(prompt) == "A bill."
    assert (len(server.bodies), len(spare.bodies)) == (0, 1)


@tool
def scan(order: str) -> dict:
    return {"order": order, "label": attachment(PHOTO, name="label.png")}


@pytest.mark.parametrize("wire", WIRES[:4], ids=type)
def test_a_tools_image_reaches_the_model_as_a_file(serve, wire):
    server = serve(wire, Say(calls=[("scan", {"order": "A-17"})], signed=signature(wire)), Say("A label."))
    run = Coordinator([Agent("a", "", model=wire.model, tools=[scan])]).execute("Scan it")
    assert (run.output, files_in(server.bodies)) == ("A label.", [PHOTO])
    assert "[attached: label.png]" in json.dumps(server.bodies[1])


@pytest.mark.parametrize("takes", [True, False])
def test_a_model_of_ones_own_gets_a_tools_image_only_if_it_takes_attachments(takes):
    model = ScriptedModel([{"action": "scan", "arguments": {"order": "A-17"}}, "Done."])
    model.takes_attachments = takes
    assert Coordinator([Agent("a", "", model=model, tools=[scan])]).execute("Scan it").output == "Done."
    sent = model.calls[1].messages
    assert files_in(sent) == [PHOTO] * takes
    assert ("You cannot open" in json.dumps(sent), ENCODED in json.dumps(sent)) == (not takes, takes)


def test_a_large_image_pushes_nothing_out_of_the_history_and_is_never_sent_as_text():
    model, photo = ScriptedModel(["Hi"]), attachment(PHOTO * 5)
    model.takes_attachments = True
    history = [*said("First"), *said(photo), *said("Last")]
    Coordinator([Agent("a", "", model=model)]).execute(HandoffContext("Look", history, {"earlier": photo}))
    results, *rest = model.calls[0].messages
    assert (results["content"], rest[:3]) == ('Results so far: {"earlier": "[attached: image/png]"}', history)


def test_a_link_is_not_fetched(serve):
    server = serve(Chat(), Say("Hi"))
    with pytest.raises(ModelError, match="is not sent links"):
        load_model(Chat.model).ask(said({"type": "image_url", "image_url": {"url": f"{server.url}/a.png"}}))
    assert server.bodies == []


def test_a_pdf_is_reserved_by_its_pages():
    desk = Coordinator(
        [Agent("a", "", model=FunctionModel(lambda _: "Hi", takes_attachments=True))],
        budget=Budget(tokens=20_000),
    )
    runs = [desk.execute(HandoffContext("Read", said(attachment(pdf(pages))))) for pages in (3, 4)]
    assert [run.out_of_budget for run in runs] == [False, True]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (b"a,b\n1,2", "is not a PNG, JPEG, GIF, WebP or PDF"),
        (b"%PDF-1.7 and no more", "cannot be read as a PDF"),
        (PHOTO * 90, "larger than 10 MB"),
        ("absent.png", "Cannot read absent.png: No such file"),
        (7, "made of a path or of bytes"),
    ],
    ids=["text", "damaged", "large", "absent", "number"],
)
def test_what_cannot_be_attached_is_refused_with_its_cause(source, cause):
    with pytest.raises(InputError, match=cause):
        attachment(source)


def test_an_attachment_is_plain_json():
    assert json.loads(json.dumps(attachment(PHOTO, name="a.png"))) == {
        "type": "attachment",
        "media_type": "image/png",
        "name": "a.png",
        "pages": 1,
        "data": ENCODED,
    }
