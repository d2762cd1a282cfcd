"""What a customer is told when code decides, as it does for the default model."""

import pytest

from handrail.apps.support import SupportDesk
from handrail.apps.support.display import describe
from handrail.testing import ScriptedModel

ENABLE = [
    "Open your profile menu and choose Settings.",
    "Under Security, click Enable 2FA.",
    "Scan the QR code with your authenticator app.",
    "Type the six-digit code and click Verify.",
    "Save the backup codes somewhere safe.",
]
DETAIL = " This can take a moment, and nothing is changed until you have finished the very last screen." * 3
DOCS = {
    "two-step.md": "# Two-factor authentication (2FA)\n\n## How to enable 2FA\n\n"
    + "".join(f"* {step}\n" for step in ENABLE)
    + "\n## How to disable 2FA\n\n* In your account settings, find **Two-factor authentication** and click "
    "**Disable 2FA**.\n* Then type your account password to finish.",
    "sso.mdx": "---\ntitle: Single sign-on (SSO)\ndescription: Enterprise plan only.\n---\n\n<Badge />\n\n"
    "We support <b>SAML</b>, which works with [Okta](https://okta.example) and most other providers.",
    "domain.md": "# Moving to a new domain\n\nWhat you must do to keep tracking depends on your setup.\n\n"
    "<table>\n<tr><th>Setup</th><th>What to do</th></tr>\n<tr>\n<td>Script tag</td>\n<td>No action required</td>"
    "\n</tr>\n<tr>\n<td>WordPress plugin</td>\n<td>Enter the new domain in the plugin settings</td>\n</tr>\n</table>",
    "billing.md": "# Billing\n\n## Cancel your subscription\n\nOpen **Settings** and click **Cancel plan**.\n\n"
    "## Payment methods\n\nCards and PayPal. We are not able to accept wire transfers.\n\n"
    "## Traffic spikes\n\nYou will never be charged extra for an occasional traffic spike.",
    "roles.md": "# Roles\n\n1. **Editor** can change site settings\n2. **Viewer** can only look at dashboards",
    "faq.csv": "question,answer\nHow long is the trial?,The trial lasts 21 days.",
    "import.md": "# Importing contacts\n\nImports require a paid plan.\n\n## How to import contacts\n\n"
    + "".join(f"{number}. Click button number {number}.{DETAIL}\n" for number in range(1, 13)),
    "printer.md": "# Connect a printer\n\n## Step 1: Plug it in\n\nUse the cable.\n\n## Step 2: Pair it\n\nPress Pair.",
}


@pytest.fixture(scope="module")
def desk(tmp_path_factory, models):
    root = tmp_path_factory.mktemp("help")
    for name, text in DOCS.items():
        (root / name).write_text(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HANDRAIL_HOME", str(tmp_path_factory.mktemp("home")))
        return SupportDesk(root, ScriptedModel([]), decider="code")


@pytest.mark.parametrize("question", ["How do I enable 2FA?", "how do i turn on two factor auth"])
def test_a_how_to_gets_all_its_steps_in_order(desk, question):
    response = desk.ask(question)
    assert [claim.text for claim in response.claims] == ["\n".join(f"- {step}" for step in ENABLE)]
    assert all(cited.quote in DOCS["two-step.md"] for cited in response.claims[0].citations)
    assert not response.unsure


def test_a_long_procedure_loses_its_detail_and_keeps_every_step_and_the_pages_restriction(desk):
    text = desk.ask("How do I import contacts?").text
    assert [line.partition(". Click")[0] for line in text.split("\n")[2:]] == [str(n) for n in range(1, 13)]
    assert "Imports require a paid plan." in text
    assert len(text.split()) <= 300


def test_steps_under_headings_of_their_own_stay_together(desk):
    text = desk.ask("How do I connect a printer?").text
    assert text.endswith("Step 1: Plug it in\n   Use the cable.\nStep 2: Pair it\n   Press Pair.")


def test_the_front_matters_restriction_comes_first_and_no_markup_is_shown(desk):
    assert describe(desk.ask("We are on the Business plan, can we use SSO with Okta?"))[-5:] == [
        "Single sign-on (SSO)",
        "Enterprise plan only.",
        "We support SAML, which works with Okta and most other providers.",
        "",
        "From sso.mdx",
    ]


def test_a_table_gives_the_row_that_was_asked_about_and_not_its_neighbour(desk):
    text = desk.ask("We have a new domain and use the WordPress plugin. What do we need to do?").text
    assert "Enter the new domain" in text and "No action" not in text


@pytest.mark.parametrize(
    ("question", "wanted"),
    [
        ("how do i cancle my subscribtion", ["Cancel plan"]),
        ("Can I pay by bank transfer?", ["not able to accept wire"]),
        ("What is the difference between an Editor and a Viewer?", ["change site settings", "only look"]),
        (
            "Hi team! A post of ours went viral. Traffic was ten times the usual. "
            "Will we be charged extra for the spike? Thanks, Sam",
            ["never be charged extra"],
        ),
        ("How long is the trial, and how do I cancel my subscription?", ["21 days", "Cancel plan"]),
    ],
)
def test_questions_as_customers_write_them(desk, question, wanted):
    text = desk.ask(question).text
    assert [phrase for phrase in wanted if phrase not in text] == []


@pytest.mark.parametrize(
    ("question", "wanted"),
    [
        ("Is there a discount for a charity?", "Nonprofits"),
        ("Can I switch on 2FA?", "authenticator"),
        ("Is there a discount for a student?", "do not cover"),
    ],
)
def test_a_word_that_no_page_uses_is_matched_by_its_meaning_or_as_initials(folder, question, wanted):
    docs = {
        "a.md": "# Discount for a nonprofit\n\nNonprofits get a discount of 15%.",
        "b.md": "# Two-factor authentication\n\nYou can switch it on with an authenticator app.",
    }
    response = SupportDesk(folder(docs), ScriptedModel([]), decider="code").ask(question)
    assert wanted in response.text and not response.unsure


def test_the_unanswered_one_of_two_questions_is_named(desk):
    response = desk.ask("How long is the trial? Do you ship furniture to Canada?")
    assert (response.outcome, response.not_covered) == ("answer", ["Do you ship furniture to Canada?"])


def test_spelling_is_corrected_but_a_real_word_or_an_address_is_not(desk):
    assert (
        desk.index.speller.correct("a trail of pasword at pasword.com")
        == "a trail of password at pasword.com"
    )


def test_an_answer_that_lacks_a_word_of_the_question_says_that_it_is_unsure(desk):
    response = desk.ask("How do I connect a Bluetooth printer?")
    assert response.unsure and response.text.startswith("I am not sure")


def test_a_follow_up_takes_its_subject_from_the_thread_and_a_new_question_does_not(desk):
    chat = desk.flow("fixed").thread("one")
    chat.send("How do I enable 2FA?")
    assert "Disable 2FA" in chat.send("How do I turn it off?").output["text"]
    assert chat.send("How long is the trial?").output["claims"][0]["text"] == "The trial lasts 21 days."


def test_a_customer_cannot_answer_their_own_escalation(desk):
    team = desk.flow("fixed", escalate=True)
    chat = team.thread("two")
    escalated = chat.send("Do you ship furniture to Canada?")
    assert chat.send("How long is the trial?").run_id != escalated.run_id
    assert team.answer(escalated.waiting_for[0].id, "No.").output["resolution"] == "No."
