import io
import zipfile

import pytest

from handrail import InputError
from handrail.apps.documents import read_markdown

TABLE = "| Plan | Price |\n| --- | --- |\n| Team | $8 |"
HTML_TABLE = (
    "<table>\n  <tr><th>Plan<th>Price\n\n  <tr>\n    <td>Team</td>\n    <td>$8</td>\n  </tr>\n</table>"
)


@pytest.fixture
def read(tmp_path):
    def read(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return "\n".join(line.rstrip() for line in read_markdown(tmp_path / name).strip().split("\n"))

    return read


def docx(body):
    namespace = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    styles = "".join(
        f'<w:style w:type="paragraph" w:styleId="{name}"><w:name w:val="{name}"/></w:style>'
        for name in ("Heading 1", "List Number")
    )
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("word/document.xml", f"<w:document {namespace}><w:body>{body}</w:body></w:document>")
        archive.writestr("word/styles.xml", f"<w:styles {namespace}>{styles}</w:styles>")
    return file.getvalue()


def paragraph(text, style="Normal"):
    return f'<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr><w:r><w:t>{text}</w:t></w:r></w:p>'


WORD_ROWS = "".join(
    "<w:tr>" + "".join(f"<w:tc>{paragraph(cell)}</w:tc>" for cell in row) + "</w:tr>"
    for row in (("Plan", "Price"), ("Team", "$8"))
)
SAME_PAGE = {
    "a.md": f"---\ntitle: Help\nlayout: page\n---\n<!-- draft -->\n1. Open\n2. Pay\n\n{HTML_TABLE}",
    "a.html": f"<title>Help</title><style>/* x */</style><nav>Home</nav><ol><li>Open<li>Pay</ol>{HTML_TABLE}",
    "a.rst": "Help\n====\n\n#. :guilabel:`Open`\n#. :ref:`Pay <paying>`\n\n.. a comment\n\n"
    "==== =====\nPlan Price\n==== =====\nTeam $8\n==== =====\n",
    "a.docx": docx(
        paragraph("Help", "Heading 1")
        + paragraph("Open", "List Number")
        + paragraph("Pay", "List Number")
        + f"<w:tbl>{WORD_ROWS}</w:tbl>"
    ),
}


@pytest.mark.parametrize("name", SAME_PAGE)
def test_each_format_keeps_its_headings_steps_and_tables(read, name):
    assert read(name, SAME_PAGE[name]) == f"# Help\n\n1. Open\n2. Pay\n\n{TABLE}"


def runs(*parts):
    """A Word paragraph, from pairs of a run's properties and its text."""
    each = (
        f'<w:r><w:rPr>{style}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>' for style, text in parts
    )
    return f"<w:p>{''.join(each)}</w:p>"


WITHDRAWN = {
    "a.md": "The fee is ~~$10~~$5.<del> Staff may waive it.</del>",
    "a.html": "<p>The fee is <s>$10</s>$5.<span hidden> Staff may waive it.</span>",
    "a.docx": docx(
        runs(
            ('<w:vanish w:val="0"/>', "The fee is "),
            ("<w:strike/>", "$10"),
            ("", "$5."),
            ("<w:vanish/>", " Staff may waive it."),
        )
    ),
}


@pytest.mark.parametrize("name", WITHDRAWN)
def test_text_that_is_hidden_or_struck_out_is_left_out(read, name):
    assert read(name, WITHDRAWN[name]) == "The fee is $5."


def test_bold_lines_are_the_headings_of_a_word_file_that_has_no_others(read):
    body = (
        runs(("<w:b/>", "Can I return it?"))
        + runs(("<w:b/>", "Never."))
        + runs(("<w:b/>", "Fee"), ("", ": $5"))
    )
    assert read("a.docx", docx(body)) == "## Can I return it?\n\n**Never.**\n\n**Fee**: $5"


def test_ordinary_markdown_and_code_are_left_alone(read):
    text = "# A\n\nUse `<b>{{ x }}</b>` if a < b, as <your name>.\n\n```html\n<script>go()</script>\n```"
    assert read("a.md", text) == text


@pytest.mark.parametrize(
    "front",
    [
        "---\ntitle: 'SSO: setup'\ndescription: >\n  Enterprise\n  only.\n---",
        "---\ntitle: SSO: setup\ndescription: Enterprise only.\n---",
        '+++\ntitle = "SSO: setup"\ndescription = "Enterprise only."\n+++',
    ],
)
def test_front_matter_gives_the_title_and_description(read, front):
    assert read("a.md", f"{front}\nText.") == "# SSO: setup\n\n*Enterprise only.*\n\nText."


def test_components_and_template_tags_become_readable(read):
    page = """import Note from '@site/Note';

<PlanNote plan="enterprise" />
{/* unfinished */}
{% callout info %}See [this](/a){:target="_blank"}.{% endcallout %}

<Steps>
    <Step title="Open" icon={<Gear size={2} />}>
        Choose <b>Settings</b>.
        <img src={url('a.png')} />
    </Step>
    <Step>Pay.</Step>
</Steps>

:::note
It is final.
:::
"""
    assert read("a.mdx", page) == (
        "Plan: enterprise.\n\nSee [this](/a).\n\n1. **Open**\n\n   Choose Settings.\n\n2. Pay.\n\nIt is final."
    )


def test_a_merged_cell_is_repeated_in_each_of_its_rows(read):
    page = "<table><tr><th>Plan<th>Term<tr><td rowspan=2>Team<td>month<tr><td>a|b</table>"
    assert read("a.html", page).endswith("| Team | month |\n| Team | a\\|b |")


def test_sphinx_directives_keep_their_content_and_include_no_other_file(read, tmp_path):
    (tmp_path / "secret.txt").write_text("1234")
    page = f".. tab:: Linux\n   :sync: a\n\n   Run it.\n\n.. include:: {tmp_path}/secret.txt\n"
    assert read("a.rst", page) == "Linux\n\nRun it."


@pytest.mark.parametrize(
    "content",
    ['question,answer\nHow long?,"21 days, at most."', "Our FAQ\n\nAnswer;Q\n21 days, at most.;How long?\n;"],
)
def test_a_csv_of_questions_has_a_section_for_each(read, content):
    assert read("a.csv", content) == "## How long?\n\n21 days, at most."


@pytest.mark.parametrize(
    "content", ["Prices;\nPlan;Price\n\nTeam;$8\n", "sep=;\nPrices\nPlan;Price;\nTeam;$8;\n"]
)
def test_any_other_csv_is_a_table(read, content):
    assert read("a.csv", content) == f"Prices\n\n{TABLE}"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.docx", b"not a zip", "damaged"),
        ("a.csv", 'question,answer\nWhy?,"Because\nHow?,So', "line 2"),
        ("a.html", "<div>" * 1500 + "x", "nested"),
    ],
    ids=["docx", "csv", "html"],
)
def test_a_file_that_cannot_be_read_is_named_with_the_cause(read, name, content, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read(name, content)
