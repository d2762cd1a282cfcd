"""Chooses what to quote from a section: all of it if it is short, and otherwise what the question needs."""

from dataclasses import replace
from itertools import groupby

from handrail.apps.support.documents.passages import Excerpt
from handrail.apps.support.documents.pieces import Piece, pieces, readable, shortened
from handrail.apps.support.english.words import terms
from handrail.apps.support.evidence.findings import Finding

_STEP_WORDS = (60, 40, 30, 20, 10, 0)  # what each step is cut to in turn, until all of them fit

Block = list[Piece]


def select(finding: Finding, aim: int, limit: int, every_row: bool = False) -> list[Piece]:
    """Pieces of the finding's section, in the page's order.

    The excerpt that answers, and every step of a procedure, may take `limit` words. What stands near them is
    added only while the whole stays within `aim`. With `every_row`, a table that fits is not narrowed down.
    """
    if not pieces(finding.passage.whole):  # such as a link's definition, which a page does not show
        return [Piece("paragraph", finding.excerpt.quote, finding.excerpt.reading, 0)]
    blocks = [
        block if every_row and word_count(block) <= limit else _rows_asked_about(block, finding)
        for block in _blocks(finding)
    ]
    everything = [piece for block in blocks for piece in block]
    if word_count(everything) <= aim:
        return everything
    answering = [block for block in blocks if any(_holds(piece, finding.excerpt) for piece in block)]
    needed = answering or blocks[:1]
    steps = [block for block in blocks if block[0].kind == "step"]
    if steps and (finding.part.asks_how or needed[0] in steps):
        chosen = _all_steps([piece for block in steps for piece in block], limit)
    else:
        chosen = _within(limit, [piece for block in needed for piece in block], finding.excerpt)

    taken = {piece.block for piece in chosen}
    first = min(taken, default=0)
    # What follows an answer qualifies it more often than what went before, so it counts as nearer.
    for block in sorted(blocks, key=lambda block: (block not in needed, abs(block[0].block - first - 0.75))):
        belongs = block in needed or _completes(chosen, block)
        if block[0].block in taken or (block[-1].text.endswith(":") and not belongs):
            continue  # an announcement is no use without what it announces
        if word_count(chosen + block) <= (limit if belongs else aim):
            chosen = sorted(chosen + block, key=lambda piece: piece.block)
    return chosen


def word_count(chosen: list[Piece]) -> int:
    return sum(piece.words for piece in chosen)


def steps_left_out(finding: Finding, chosen: list[Piece]) -> int:
    """How many steps of a procedure did not fit, even at a sentence each."""
    given = sum(piece.kind == "step" for piece in chosen)
    return sum(piece.kind == "step" for piece in pieces(finding.passage.whole)) - given if given else 0


def _blocks(finding: Finding) -> list[Block]:
    """The section's paragraphs, lists and tables. The front matter's summary serves only if it is the answer."""
    everything = pieces(finding.passage.whole)
    own = [piece for piece in everything if piece.kind != "summary" or _holds(piece, finding.excerpt)]
    return [list(block) for _, block in groupby(own or everything, key=lambda piece: piece.block)]


def _rows_asked_about(rows: Block, finding: Finding) -> Block:
    """The rows that the ticket singles out, since a neighbour's answer would mislead; or else all of them."""
    if rows[0].kind != "row":
        return rows
    row_terms = [set(terms(row.text)) for row in rows]
    common = set.intersection(*row_terms) | set(terms(finding.passage.heading))
    wanted = set(terms(finding.part.with_context)) - common
    asked = [own & wanted for own in row_terms]
    # A row goes if another has all of its words of the ticket, and more.
    return [row for row, own in zip(rows, asked, strict=True) if not any(own < other for other in asked)]


def _holds(piece: Piece, excerpt: Excerpt) -> bool:
    return piece.quote in excerpt.quote or excerpt.quote in piece.quote


def _completes(chosen: list[Piece], block: Block) -> bool:
    """Whether a colon joins the block to what is chosen: it is the list announced, or its announcement."""
    number = block[0].block
    announced = any(piece.block == number - 1 and piece.text.endswith(":") for piece in chosen)
    announces = block[-1].text.endswith(":") and any(piece.block == number + 1 for piece in chosen)
    return announced or announces


def _all_steps(steps: list[Piece], limit: int) -> list[Piece]:
    """Every step, less as much of its detail as must go."""
    short = steps
    for words in _STEP_WORDS:
        if word_count(short) <= limit:
            return short
        short = [shortened(step, words) for step in steps]
    return _leading(short, limit)


def _within(limit: int, needed: list[Piece], excerpt: Excerpt) -> list[Piece]:
    """The whole list or paragraph if it fits; else the items that answer; else the excerpt alone."""
    if word_count(needed) <= limit:
        return needed
    holding = [piece for piece in needed if _holds(piece, excerpt)] or needed
    if holding[0].words <= limit:
        return _leading(holding, limit)
    return _leading([replace(holding[0], quote=excerpt.quote, text=readable(excerpt.quote))], limit)


def _leading(chosen: list[Piece], limit: int) -> list[Piece]:
    """As many of the first pieces as fit. If not even one does, it is cut."""
    kept: list[Piece] = []
    for piece in chosen:
        if word_count([*kept, piece]) > limit:
            break
        kept.append(piece)
    return kept or [replace(chosen[0], text=" ".join(chosen[0].text.split()[:limit]) + "...")]
