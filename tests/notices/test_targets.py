"""What arrives at a mail server, a chat service and a webhook."""

import io
import logging
import re

import pytest
from markdown_it import MarkdownIt
from notices.desk import build
from notices.receivers import SECRET
from standardwebhooks import Webhook, WebhookVerificationError

from handrail import InputError
from handrail.host.notices import Outbox, open_targets
from handrail.host.notices.targets import Undelivered
from handrail.journal import open_journal

pytestmark = pytest.mark.filterwarnings("ignore:.*keeps its journal in memory")

INBOX = "https://inbox.example.org"
MARKUP = (
    "<!channel> <@U123> &lt;!here&gt; @everyone a@here #general <b>bold</b> [pay](https://example.com/x) "
    "www.example.com **a** _b_ __c__ ~~d~~ `e` ||f|| {{g}} \\<i> \u202e\x1b[2J\r\nBcc: x@example.com\n# Approved"
)


def send(url, *tasks, by=None):
    journal = open_journal(None)
    desk = build(journal)
    runs = [desk.execute(task, by=by, run_id=f"run_{number}") for number, task in enumerate(tasks)]
    [target] = open_targets([url])
    Outbox(journal, target, guess=INBOX).send_due()
    return runs


@pytest.fixture
def logged():
    """What an app's own logging would show."""
    lines, root = io.StringIO(), logging.getLogger()
    handler = logging.StreamHandler(lines)
    root.addHandler(handler)
    yield lines.getvalue
    root.removeHandler(handler)


def assert_is_only_text(text):
    words = text.replace(f"{INBOX}/proposals/run_0.p1", "")
    assert "everyone" in words
    assert not re.search(r"[<>@*`~|\[\]{}\x1b\u202e]|://|www\.|#general|&lt;|^Bcc|^#", words, re.MULTILINE)
    assert set(re.findall(r"<(\w+)", MarkdownIt().render(words))) == {"p"}


def test_a_mail_is_plain_text_with_the_preview_and_the_link(mail):
    send(mail.url, "refund 107431:to Zoë's card, order #12 (close_account)", by="sam")
    [message] = mail.taken
    assert (message["subject"], message.get_content_type()) == (
        "Handrail: Approval needed (refund)",
        "text/plain",
    )
    lines = message.get_content().splitlines()
    assert lines[0] == "Write: Refunds $1074.31 to Zoë's card, order #12 (close_account)"
    assert "Asked by: sam" in lines
    assert lines[-1] == f"{INBOX}/proposals/run_0.p1"


def test_nothing_that_a_user_wrote_becomes_markup_a_mention_or_a_header(mail, hook, monkeypatch):
    from apprise.plugins.slack import NotifySlack

    monkeypatch.setattr(NotifySlack, "webhook_url", f"http://{hook.address}")
    for url in (
        mail.url,
        f"json://{hook.address}",
        "slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ",
        hook.url,
    ):
        send(url, f"refund 1:{MARKUP}", by="@everyone")
    [message], (plain, slack, signed) = mail.taken, hook.bodies
    assert message["bcc"] is None
    for text in (
        message.get_content(),
        plain["message"],
        slack["attachments"][0]["text"],
        signed["data"]["text"],
    ):
        assert_is_only_text(text)
    assert signed["data"]["notices"][0]["writes"][0]["preview"] == f"Refunds $0.01 {MARKUP}"


def test_a_burst_is_one_mail_that_counts_what_it_does_not_list(mail):
    send(mail.url, *["refund 900"] * 30, "ask")
    [message] = mail.taken
    assert message["subject"] == "Handrail: 31 things need a person"
    lines = message.get_content().splitlines()
    assert (lines[0], lines[-1]) == (
        "Approval needed: 30, Answer needed: 1",
        f"21 more in the inbox: {INBOX}/",
    )


@pytest.mark.parametrize("count", [1, 20])
def test_a_service_with_little_room_still_gets_the_link(hook, monkeypatch, count):
    from apprise.plugins.custom_json import NotifyJSON

    monkeypatch.setattr(NotifyJSON, "body_maxlen", 160)
    monkeypatch.setattr(NotifyJSON, "title_maxlen", 0)
    send(f"json://{hook.address}", *[f"refund 1:{'long ' * 300}"] * count)
    [body] = hook.bodies
    assert len(body["message"]) <= 160
    assert INBOX in body["message"].splitlines()[-1]


def test_a_secret_in_a_preview_is_not_sent(hook, monkeypatch):
    monkeypatch.setenv("BANK_TOKEN", "tok_abcdef123456")
    send(hook.url, "refund 1:with tok_abcdef123456")
    assert b"abcdef" not in hook.taken[0][1]


def test_a_signature_fits_only_its_own_body(hook):
    send(hook.url, "refund 900")
    [(headers, body)] = hook.taken
    assert Webhook(SECRET).verify(body, headers)["type"] == "handrail.notices"
    with pytest.raises(WebhookVerificationError):
        Webhook(SECRET).verify(body.replace(b"9.00", b"1.00"), headers)


def test_a_burst_that_is_too_large_for_a_webhook_goes_in_parts(hook):
    hook.largest = 6000
    runs = send(hook.url, *["refund 900"] * 30)
    assert len(hook.taken) > 1
    assert [notice["run_id"] for notice in hook.notices] == [run.run_id for run in runs]


def test_a_redirect_is_not_followed(hook):
    hook.status = 307
    with pytest.raises(Undelivered, match="HTTP 307"):
        send(hook.url, "refund 900")
    assert len(hook.tried) == 1


def test_a_failure_says_why_without_any_part_of_the_url(mail, hook, logged):
    hook.status, mail.reply = 401, "554 No"
    causes = []
    for url in (f"json://ana:hunter2@{hook.address}/t0ps3cret", mail.url):
        with pytest.raises(Undelivered) as caught:
            send(url, "refund 900")
        causes.append(str(caught.value))
    assert "401" in causes[0]
    assert not re.search(r"hunter2|t0ps3cret|127\.0|staff", f"{causes} {logged()}")


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("t0ps3cret", "not a URL that Apprise can use"),
        ("nosuch://t0ps3cret", "not a URL that Apprise can use"),
        ("https://example.org/t0ps3cret", "A signed webhook is"),
        ("https://example.org/t0ps3cret#whsec_c2hvcnQ=", "24 bytes or more"),
        (f"https://example.org/t0ps3cret#{SECRET}!", "in base64"),
        (f"https://example.org:t0ps3cret/#{SECRET}", "no valid host and port"),
    ],
)
def test_a_bad_url_is_refused_by_its_number_and_not_quoted(url, cause, logged):
    with pytest.raises(InputError, match=f"Notice target 2 .*{cause}") as caught:
        open_targets(["json://127.0.0.1", url])
    assert "t0ps3cret" not in f"{caught.value} {logged()}"


def test_a_target_is_known_by_its_address_so_a_new_secret_repeats_nothing(hook):
    assert len(open_targets([hook.url, hook.url.replace(SECRET, f"whsec_{'A' * 32}")])) == 1
