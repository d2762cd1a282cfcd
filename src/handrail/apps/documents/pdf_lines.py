"""The words of a PDF page, gathered into lines."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pdfplumber.page import Page

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, in points from the top left of the page."""

# A bullet from a symbol font comes out as a code, as DEL or as a private-use character. Word's second level is an o.
BULLET = re.compile(r"^(?:[•●▪■◦‣∗\x7f\uf000-\uf0ff]|\(cid:\d+\)|(?:[-*+\u2013\u2212o]|\(?[a-h]\))(?= )) *")  # noqa: RUF001
WORD_GAP = (
    0.15  # of the type size. TeX writes no spaces, and its gaps are narrower than the library's default.
)
_BOLD = re.compile(r"bold|black|heavy|medi|bx\d|CMBX|SFBX", re.IGNORECASE)


@dataclass(frozen=True)
class Word:
    text: str
    left: float
    right: float
    top: float
    bottom: float
    is_bold: bool


@dataclass
class Line:
    words: list[Word]

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)

    @property
    def left(self) -> float:
        return self.words[0].left

    @property
    def right(self) -> float:
        return self.words[-1].right

    @property
    def top(self) -> float:
        return self._longest_word.top

    @property
    def bottom(self) -> float:
        return self._longest_word.bottom

    @property
    def size(self) -> float:
        return self.bottom - self.top

    @property
    def is_bold(self) -> bool:
        return all(word.is_bold for word in self.words)

    @property
    def _longest_word(self) -> Word:
        """It sets the line's size and place, which a bullet or a footnote mark would not."""
        return max(self.words, key=lambda word: len(word.text) * word.text[-1].isalnum())


def lines_of(page: "Page", outside: Sequence[Box]) -> list[Line]:
    """From the top down, without what is inside these boxes."""
    found = page.extract_words(x_tolerance_ratio=WORD_GAP, return_chars=True)
    words = [_word(word) for word in found if word["upright"]]
    words = [word for word in words if not any(_is_inside(word, box) for box in outside)]
    rows: list[list[Word]] = []
    for word in sorted(words, key=_middle):
        if rows and _middle(word) - _middle(rows[-1][0]) < 0.4 * (word.bottom - word.top):
            rows[-1].append(word)
        else:
            rows.append([word])
    return [Line(sorted(row, key=lambda word: word.left)) for row in rows]


def join_wrapped(lines: Sequence[str]) -> str:
    """The lines as one, with the words that were hyphenated at their ends made whole."""
    # A narrow column breaks even a date, as in "(10/1" and "4)".
    return re.sub(r"(?<=[a-z])-\n(?=[a-z])|(?<=\d/\d)\n(?=\d\))", "", "\n".join(lines)).replace("\n", " ")


def cleaned(text: str) -> str:
    """With its ligatures parted, and without the codes of glyphs that the font gives no letter for."""
    text = re.sub(r"(?<=\S) ?\(cid:\d+\)", "", text)
    return unicodedata.normalize("NFKC", text.encode(errors="replace").decode())


def _word(word: dict[str, Any]) -> Word:
    is_bold = bool(_BOLD.search(str(word["chars"][0]["fontname"])))
    return Word(word["text"], word["x0"], word["x1"], word["top"], word["bottom"], is_bold)


def _middle(word: Word) -> float:
    return (word.top + word.bottom) / 2


def _is_inside(word: Word, box: Box) -> bool:
    return box[0] <= (word.left + word.right) / 2 <= box[2] and box[1] <= _middle(word) <= box[3]
