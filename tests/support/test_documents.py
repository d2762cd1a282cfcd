import io
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from handrail import InputError
from handrail.apps.support.documents.index import Index
from handrail.apps.support.documents.passages import PASSAGE_CHARACTERS, cut, excerpts
from handrail.apps.support.documents.pieces import pieces

RULE = "A café voucher is refunded within 30 days."


def pdf(*lines, password=None):
    writer = PdfWriter()
    page = writer.add_blank_page(600, 800)
    font = {
        "/Type": "/Font",
        "/Subtype": "/Type1",
        "/BaseFont": "/Helvetica",
        "/Encoding": "/WinAnsiEncoding",
    }
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in font.items()})
    page[NameObject("/Resources")] = DictionaryObject(
        {NameObject("/Font"): DictionaryObject({NameObject("/F"): font})}
    )
    content = DecodedStreamObject()
    shown = " ".join(f"({line}) Tj T*" for line in lines)
    content.set_data(f"BT /F 12 Tf 14 TL 50 750 Td {shown} ET".encode("cp1252"))
    page.replace_contents(content)
    if password:
        writer.encrypt(password)
    writer.write(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.md", f"---\ntitle: Help\n---\n## Refunds\n\n{RULE}\n\n<!-- a draft -->"),
        ("a.MD", f"Refunds\r\n-------\r\n{RULE}\r\n".encode("utf-16")),
        ("a.txt", f"Refunds\n\n{RULE}".encode("cp1252")),
        ("a.txt", f"Refunds\n{RULE}".encode("utf-8-sig")),
        ("a.html", f"<nav>Home</nav><script>x()</script><h2>Refunds</h2><p>{RULE.replace('é', '&eacute;')}"),
        ("a.htm", f"<html><head><title>Refunds</title><body><div>{RULE}</div><p hidden>No.</p>"),
        ("a.pdf", pdf("Refunds", RULE)),
    ],
    ids=lambda value: value if len(value) < 8 else "",
)
def test_each_format_gives_the_same_passage(folder, name, content):
    [passage] = Index(folder({name: content})).passages
    assert (passage.doc, passage.text) == (name, RULE)
    assert passage.heading.endswith("Refunds")


def test_list_items_and_table_rows_keep_their_introduction(folder):
    page = "<p>We never accept:</p><ul><li><p>cash</p><li>cheques</ul><table><tr><th>Plan<th>Price</tr>"
    page += "<tr><td>Team</td><td>$8</td></tr></table>"
    readings = [found.reading for p in Index(folder({"a.html": page})).passages for found in excerpts(p)]
    assert "We never accept: cheques" in readings
    assert "Plan: Team; Price: $8." in readings


def test_a_long_list_keeps_its_introduction_in_every_passage():
    passages = cut("a.md", "You may not post:\n\n" + "".join(f"- thing number {n}\n" for n in range(200)))
    assert len(passages) > 1
    assert excerpts(passages[-1])[-1].reading == "You may not post: thing number 199"


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(
        st.sampled_from(
            [*"\n\n .|-#*:>", "\n\n", "word ", "It is. ", "x" * 700, "1. ", "; ", "\n## Step 1\n"]
        )
    )
)
def test_every_quote_is_an_exact_stretch_of_the_document(fragments):
    text = "".join(fragments)
    for passage in cut("a.md", text):
        assert len(passage.text) <= PASSAGE_CHARACTERS
        assert passage.text in passage.section in text
        assert all(piece.quote in text for piece in pieces(passage.section))
        assert all(found.quote and found.quote in text for found in excerpts(passage))


def test_each_unreadable_file_is_named_with_its_reason(folder, tmp_path):
    reasons = {
        "binary.md": (bytes(range(256)) * 20, "not a text file"),
        "huge.txt": (b"word " * 1_100_000, "larger than the limit"),
        "empty.md": (b"", "no text"),
        "damaged.pdf": (b"%PDF-1.4 nonsense", "damaged"),
        "locked.pdf": (pdf(RULE, password="secret"), "password"),
        "scan.pdf": (pdf(), "OCR"),
        "sheet.xlsx": (b"PK", "not Markdown"),
    }
    root = folder({"good.md": RULE, ".git/config": "x"} | {name: pair[0] for name, pair in reasons.items()})
    os.mkfifo(root / "pipe.md")
    (root / "broken.md").symlink_to("absent.md")
    index = Index(root)
    skipped = dict(index.skipped)
    assert set(skipped) == {*reasons, "pipe.md", "broken.md"}
    assert all(reason in skipped[name] for name, (_, reason) in reasons.items())
    assert [passage.doc for passage in index.passages] == ["good.md"]


def test_links_never_leave_the_folder_or_repeat_a_document(folder, tmp_path):
    root = folder({"good.md": RULE})
    (tmp_path / "private").mkdir()
    (tmp_path / "private/secret.md").write_text("The safe's code is 1234.")
    links = {"out.md": "../private/secret.md", "dir": "../private", "again.md": "good.md", "loop": "."}
    for name, target in links.items():
        (root / name).symlink_to(target)
    index = Index(root)
    assert [passage.doc for passage in index.passages] == ["good.md"]
    assert dict(index.skipped) == dict.fromkeys(["dir", "out.md"], "it is a link that leaves the folder")


def test_a_folder_with_nothing_to_read_is_bad_input(folder, tmp_path):
    with pytest.raises(InputError, match="no readable"):
        Index(folder({}))
    with pytest.raises(InputError, match=r"photo\.png"):
        Index(folder({"photo.png": b"x"}))
    with pytest.raises(InputError, match="no folder"):
        Index(tmp_path / "absent")


def test_search_finds_by_meaning_and_by_rare_keyword(folder):
    docs = {
        "a.md": "Payments are refunded in full.",
        "b.md": "Error E4711 means a full disk.",
        "c/d.md": "Hi.",
    }
    index = Index(folder(docs))
    assert index.search("can I have my money back")[0].doc == "a.md"
    assert index.search("e4711")[0].doc == "b.md"
    assert [passage.doc for passage in index.search("e4711", within=["c"])] == ["c/d.md"]


def test_the_cache_follows_changes_and_survives_damage(folder, home):
    root = folder(
        {"a.md": "Refunds take 3 days.", "b.md": "Invoices are monthly.", "c.md": "Seats are free."}
    )

    def reopen():
        totals = [0]
        index = Index(root, lambda done, total: totals.append(total))
        return totals[-1], " ".join(passage.text for passage in index.passages)

    assert reopen()[0] == 3
    assert reopen()[0] == 0
    before = (root / "a.md").stat()
    (root / "a.md").write_text("Refunds take 9 days.")
    os.utime(root / "a.md", ns=(before.st_atime_ns, before.st_mtime_ns))
    (root / "c.md").unlink()
    assert reopen() == (1, "Refunds take 9 days. Invoices are monthly.")
    stored = list(home.rglob("*.npz"))
    assert len(stored) == 2
    stored[0].write_bytes(stored[0].read_bytes()[:100])
    assert reopen()[0] == 1
