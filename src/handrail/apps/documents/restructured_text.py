"""reStructuredText, by way of HTML. Most of it is written for Sphinx, whose additions docutils does not know."""

import re
from pathlib import Path

from handrail.apps.documents import html
from handrail.apps.documents.limits import MAX_TEXT_BYTES
from handrail.files.tables import read_text

_ROLE = re.compile(r"(?<![\w`]):[\w:-]{1,40}:`[~!]?([^`<]{0,300})(?:<[^`>]*>)?`")
_DIRECTIVE = re.compile(r"^( *)\.\. +([\w:-]+)::(.*)\n(?:\1 +:[\w-]+:.*\n)*", re.MULTILINE)
_CODE_DIRECTIVES = ("code", "code-block", "sourcecode", "prompt")
_UNSEEN_DIRECTIVES = ("toctree", "contents", "meta", "index", "include", "literalinclude", "raw", "figure")
_SETTINGS = {
    "_disable_config": True,
    "file_insertion_enabled": False,  # a document must not bring in other files
    "raw_enabled": False,
    "doctitle_xform": False,
    "initial_header_level": 1,
    "syntax_highlight": "none",
    "report_level": 3,
    "halt_level": 5,
    "warning_stream": False,
    "embed_stylesheet": False,
}


def read(path: Path) -> str:
    from docutils.core import publish_parts

    source = read_text(path, MAX_TEXT_BYTES).expandtabs() + "\n"
    source = _DIRECTIVE.sub(_standard_directive, source)
    source = "\n".join(map(_without_roles, re.split(r"\n(?=\s*\n|\s*[|+])", source)))
    page = html.parse(publish_parts(source, writer="html5", settings_overrides=_SETTINGS)["body"])
    # Where docutils cannot parse a block, keep the block's own text and drop the complaint.
    for complaint in page.select(".system-message > p, .system-messages"):
        complaint.extract()
    for label in page.select(".admonition-title"):  # "Note" belongs to the paragraph that follows it
        if following := label.find_next_sibling("p"):
            following.insert(0, f"{label.extract().get_text()}: ")
    for term in page.select("dt"):  # any indented line makes one, so it is seldom meant as a heading
        term.name = "p"
    return html.to_markdown(page)


def _without_roles(text: str) -> str:
    """Replace each role with its words. In a grid table the columns must stay where they are."""
    in_grid = text.lstrip().startswith("|")
    return _ROLE.sub(lambda role: role[1].strip().ljust(len(role[0]) if in_grid else 0), text)


def _standard_directive(directive: re.Match[str]) -> str:
    """A directive that docutils knows, with the same content."""
    from docutils.parsers.rst.languages import en

    indent, name, argument = directive[1], directive[2].lower(), directive[3].strip()
    if name in _UNSEEN_DIRECTIVES:
        return f"{indent}.. unseen\n"  # a comment, which takes in the indented lines that follow
    if name in _CODE_DIRECTIVES:
        return f"{indent}.. code::\n"
    if name in en.directives:
        return directive[0]
    # Any other directive only frames its content.
    return f"{indent}{argument}\n\n{indent}.. container::\n"
