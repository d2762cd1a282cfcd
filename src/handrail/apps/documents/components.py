"""HTML elements and MDX components that stand inside Markdown."""

import re
import textwrap
from collections import Counter
from dataclasses import dataclass, field

from handrail.apps.documents import html

AUDIENCE_FIELDS = ("plan", "plans", "tier", "edition", "availability", "permissions", "requires")
"""The fields of front matter, attributes of components and columns of tables that say whom a page is for."""

_EXPRESSION = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\}"
_TAG = re.compile(rf"""<(/?)([A-Za-z][\w.]*+)((?=[\s/>])(?:"[^"]*+"|'[^']*+'|{_EXPRESSION}|[^<>"'{{])*+)>""")
_ATTRIBUTE = re.compile(r"""([\w-]+)=\{?(?:"([^"]*)"|'([^']*)')""")
_STRUCTURES = {"table", "ul", "ol", "dl", "pre", "summary", "h1", "h2", "h3", "h4", "h5", "h6"}
_EMPTY_ELEMENTS = {"br", "hr", "img", "input", "link", "meta", "source", "wbr"}
_BLOCKS = {"div", "p", "li", "details", "section", "blockquote", "aside", "figure"}
_MAX_DEPTH = 100


@dataclass
class _Element:
    name: str
    attributes: dict[str, str]
    start: int
    content: list[str] = field(default_factory=list)
    steps: int = 0  # how many of its children were steps


def without_tags(text: str) -> str:
    """The text with each element replaced by the Markdown that says the same."""
    tags = list(_TAG.finditer(text))
    closed_names = {tag[2] for tag in tags if tag[1]}
    stack = [_Element("", {}, 0)]
    open_names: Counter[str] = Counter()
    position = 0
    for tag in tags:
        is_end, name, rest = tag.groups()
        is_empty = rest.endswith("/") or name.lower() in _EMPTY_ELEMENTS
        if not (is_empty or name in closed_names):
            continue  # a placeholder in a sentence, such as <your name>
        stack[-1].content.append(text[position : tag.start()])
        position = tag.end()
        if not is_end and len(stack) < _MAX_DEPTH:
            attributes = {key: double or single for key, double, single in _ATTRIBUTE.findall(rest)}
            stack.append(_Element(name, attributes, tag.start()))
            open_names[name] += 1
        if (is_end or is_empty) and open_names[name]:
            while stack[-1].name != name:  # elements whose end tags were left out
                open_names[stack[-1].name] -= 1
                stack[-2].content += stack.pop().content
            open_names[name] -= 1
            element = stack.pop()
            markdown = _render(element, text[element.start : position], stack[-1])
            indent = _indent_at(text, element.start)
            stack[-1].content.append(markdown.replace("\n", "\n" + indent))
    return "".join(piece for element in stack for piece in element.content) + text[position:]


def _render(element: _Element, source: str, parent: _Element) -> str:
    if element.name in html.UNSEEN_ELEMENTS:
        return ""
    if element.name in _STRUCTURES:
        return f"\n\n{html.to_markdown(html.parse(source))}\n\n"
    if element.name.lower() == "br":
        return " "
    raw = "".join(element.content)
    first_line, _, other_lines = raw.partition("\n")
    content = f"{first_line}\n{textwrap.dedent(other_lines)}".strip()
    if element.name[0].isupper():
        return _render_component(element, content, parent)
    if element.name in _BLOCKS and content:
        return f"\n\n{content}\n\n"
    return raw if content else ""


def _render_component(component: _Element, content: str, parent: _Element) -> str:
    """What a component shows is up to its site, but most frame their content, under a title."""
    attributes = component.attributes
    title = attributes.get("title") or attributes.get("label") or attributes.get("question", "")
    if component.name == "Step":
        parent.steps += 1
        number = f"{parent.steps}. "
        body = f"**{title}**\n\n{content}".strip() if title else content
        return f"\n\n{number}{textwrap.indent(body, ' ' * len(number)).lstrip()}\n\n"
    audience = [f"{name.capitalize()}: {attributes[name]}." for name in AUDIENCE_FIELDS if name in attributes]
    if audience:
        return "\n\n".join(["", *audience, content, ""])
    if title and content and component.name.startswith(("Accordion", "Tab", "Details", "Expand", "Collaps")):
        return f"\n\n###### {title}\n\n{content}\n\n"  # each tab or folded answer is a section
    if title and content:
        return f"\n\n**{title}**\n\n{content}\n\n"
    return f"\n\n{content}\n\n" if "\n" in "".join(component.content) else content


def _indent_at(text: str, position: int) -> str:
    """The white space that opens the line, so that an element inside a list item stays inside it."""
    line = text[max(0, position - 200) : position].rpartition("\n")[2]
    return line[: len(line) - len(line.lstrip())]
