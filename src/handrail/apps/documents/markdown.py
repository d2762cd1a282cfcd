"""Markdown as site generators extend it: front matter, template tags, HTML and MDX components.

Only those extensions are rewritten. Ordinary Markdown stays as it is, character for character, so that
a quote from it can be found in the file.
"""

import re
import textwrap
import tomllib
from pathlib import Path
from typing import Any

from handrail.apps.documents.components import AUDIENCE_FIELDS, without_tags
from handrail.apps.documents.limits import MAX_TEXT_BYTES
from handrail.files.tables import read_text

_FRONT_MATTER = re.compile(r"\A\s*(---|\+\+\+)[ \t]*\n\s*(\w[\w-]* ?[:=].*?)\n\1[ \t]*(?:\n|\Z)", re.DOTALL)
_SUMMARY_FIELDS = ("subtitle", "description", "summary", "intro")
_KEYWORD_FIELDS = ("tags", "keywords")

_CODE = re.compile(r"^[ \t>]*(```+|~~~+)[^`\n]*\n(?s:.*?)(?:^[ \t>]*\1[ \t]*$|\Z)|`[^`\n]+`", re.MULTILINE)
_HELD = "\ue000"  # a private character, which marks where a line of code was taken out
_UNSEEN = re.compile(
    r"""<!--.*?(?:-->|\Z) | \{/\*.*?(?:\*/\}|\Z) | (?<!~)~~[^~\s][^~\n]{0,500}~~(?!~)
      | \{%-?\s*comment\s*-?%\}.*?(?:\{%-?\s*endcomment\s*-?%\}|\Z)
      | ^import\s[^\n]{0,200}?['"][^'"\n]+['"];?[ ]*$ | ^import\s*\{[^{}]*\}\s*from[^\n]*
      | ^export\s+(?:const|default|function)\b.*?(?:\n\n|\Z)""",
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
_TEMPLATE_TAG = re.compile(r"\{%.{0,500}?%\}|\{\{[^{}]{0,500}\}\}|\{:[^{}\n]*\}| ?\{#[\w-]+\}", re.DOTALL)
_PICTURE = re.compile(r"!\[[^\[\]]*\]\((?:[^()]|\([^()]*\))*+\)")
_TICK = re.compile(r"(?:<i\b|<Icon\b|\{% ?(?:oct)?icon\b)[^<>%]{0,100}\bcheck\b[^<>%]{0,100}(?:></i>|/>|%\})")
_CALLOUT_FENCE = re.compile(r"^([ \t]*):{3,} ?\w*[ \[]*(.*?)\]?$", re.MULTILINE)
_CALLOUT_LABEL = re.compile(r"\[!(?:NOTE|TIP|IMPORTANT|WARNING|CAUTION)\]", re.IGNORECASE)
_INDENTED_CALLOUT = re.compile(
    r'^(?:!!!|\?\?\?\+?|===(?= "))[ \w-]*(?:"(.*)")?\n((?:(?: {4}|\t).*\n?|\n)*)', re.MULTILINE
)


def read(path: Path) -> str:
    """The front matter's title becomes the heading, and what else it tells a reader follows in italics."""
    text = read_text(path, MAX_TEXT_BYTES)
    front = _FRONT_MATTER.match(text)
    if not front:
        return clean(text)
    fields = _fields(front[2], is_toml=front[1] == "+++")
    body = clean(text[front.end() :]).lstrip("\n")
    title = f"# {fields['title']}" if fields.get("title") else ""
    if body.startswith("# ") and (not title or body.partition("\n")[0].strip() == title):
        title, _, body = body.partition("\n")
    notes = [fields[name] for name in _SUMMARY_FIELDS if fields.get(name)]
    notes += [f"{name.capitalize()}: {fields[name]}." for name in AUDIENCE_FIELDS if fields.get(name)]
    notes += [f"Keywords: {fields[name]}." for name in _KEYWORD_FIELDS if fields.get(name)]
    return "\n\n".join([title, *(f"*{note.replace('*', '')}*" for note in notes), body])


def clean(text: str) -> str:
    """The text with its extensions turned into ordinary Markdown, or dropped. Code is left alone."""
    held: list[str] = []

    def hold(line: re.Match[str]) -> str:
        held.append(line[0])
        return f"{_HELD}{len(held) - 1}{_HELD}"

    # Code is held line by line, so that it moves with the text round it when that loses its indent.
    text = _CODE.sub(lambda code: re.sub(r"\S.*", hold, code[0]), text.replace(_HELD, ""))
    text = _TICK.sub("\u2713", text)  # in a table of plans, this icon is all that says yes
    text = without_tags(_UNSEEN.sub("", text))
    text = _PICTURE.sub("", _TEMPLATE_TAG.sub("", text))
    text = _CALLOUT_FENCE.sub(r"\n\1\2\n", _CALLOUT_LABEL.sub("", text))
    text = _INDENTED_CALLOUT.sub(lambda box: f"{box[1] or ''}\n\n{textwrap.dedent(box[2])}", text)
    return re.sub(rf"{_HELD}(\d+){_HELD}", lambda mark: held[int(mark[1])], text)


def _fields(front_matter: str, is_toml: bool) -> dict[str, str]:
    """Each field that is a value or a list of values, as one line of text."""
    import yaml

    parsed: Any
    try:
        # The base loader makes nothing but text, lists and mappings.
        parsed = tomllib.loads(front_matter) if is_toml else yaml.load(front_matter, yaml.BaseLoader)
    except (yaml.YAMLError, tomllib.TOMLDecodeError):
        parsed = None
    if not isinstance(parsed, dict):  # a colon in a title without quotes is the usual cause
        parsed = dict(re.findall(r"^([\w-]+) ?[:=] *[\"']?(.*?)[\"']? *$", front_matter, re.MULTILINE))
    fields = {}
    for name, value in parsed.items():
        values = value if isinstance(value, list) else [value]
        text = ", ".join(each for each in values if isinstance(each, str))
        fields[name.lower()] = " ".join(clean(text).split())
    return fields
