"""Who handed the task to whom, laid out from left to right for an SVG drawing.

A large run is drawn in part. What has failed, stopped or waits is kept first, and one node stands for the rest.
"""

from dataclasses import dataclass
from itertools import groupby

from handrail.text.display import clipped, counted, visible
from handrail.timeline import Branch, Timeline, Turn

WIDEST = 6
"""The most branches of one fan-out that are drawn."""
LONGEST = 12
"""The most spells of one branch that are drawn."""
DEEPEST = 4
"""How many fan-outs inside each other are drawn."""
_LONGEST_NAME = 24
_HEIGHT, _ROW, _GAP, _MARGIN, _LETTER = 52, 68, 44, 2, 8.2  # in pixels
_FINE, _UNFINISHED, _FAILED = 0, 1, 2
_TROUBLE_OF_STATE = {"done": _FINE, "failed": _FAILED, "stopped": _FAILED}


@dataclass(eq=False)
class Node:
    """One spell of an agent with the task. An agent that gets it back appears again, so no arrow turns round."""

    name: str
    caption: str
    state: str
    turn: Turn
    """The one that it leads to."""
    sources: list["Node"]
    row: int
    x: float = 0
    y: float = 0
    width: float = 0
    height: float = _HEIGHT

    def __post_init__(self) -> None:
        self.column: int = max((source.column + 1 for source in self.sources), default=0)
        self.label = clipped(visible(self.name), _LONGEST_NAME)


@dataclass(frozen=True)
class Graph:
    nodes: list[Node]
    edges: list[tuple[str, str, str]]
    """The sender, the receiver and the SVG path of each handoff."""
    width: float
    height: float


def draw(timeline: Timeline) -> Graph:
    walk = _Walk(timeline)
    walk.add_branch(timeline.main, [], 0)
    nodes, x = walk.nodes, float(_MARGIN)
    for _, group in groupby(sorted(nodes, key=lambda node: node.column), lambda node: node.column):
        column = list(group)
        width = round(max(max(len(node.label), len(node.caption), 8) for node in column) * _LETTER + 32)
        for node in column:
            node.x, node.y, node.width = x, _MARGIN + node.row * _ROW, width
        x += width + _GAP
    edges = [(source.name, node.name, _path(source, node)) for node in nodes for source in node.sources]
    return Graph(nodes, edges, x - _GAP + _MARGIN, max(node.y for node in nodes) + _HEIGHT + _MARGIN)


class _Walk:
    def __init__(self, timeline: Timeline) -> None:
        self.nodes: list[Node] = []
        self._trouble: dict[Branch, int] = {}
        """The worst that each branch holds, however far down."""
        for turn in reversed(timeline.turns):  # so that a branch comes after those below it
            is_last = turn is turn.branch.turns[-1]
            own = _TROUBLE_OF_STATE.get(turn.state, _UNFINISHED) if is_last else _FINE
            below = [self._trouble[branch] for branch in turn.branches]
            self._trouble[turn.branch] = max(own, self._trouble.get(turn.branch, _FINE), *below)

    def add_branch(self, branch: Branch, sources: list[Node], row: int) -> tuple[list[Node], int]:
        """Add it after `sources`, from `row` down. Return the nodes that it ends with, and the next free row."""
        spells, free_row = _spells(branch), row + 1
        is_after_gap = False
        for position, spell in enumerate(spells):
            last = spell[-1]
            is_in_the_middle = LONGEST // 2 <= position < len(spells) - LONGEST // 2
            if is_in_the_middle and not any(self._trouble[below] for below in last.branches):
                if not is_after_gap:
                    sources = [self._add("…", "more turns", "more", spell[0], sources, row)]
                is_after_gap = True
                continue
            is_after_gap = False
            caption = counted(len(spell), "turn") if last.state == "done" else last.state
            leads_to = spell[0] if last.state == "done" else last
            sources = [self._add(last.agent or "no agent", caption, last.state, leads_to, sources, row)]
            if last.branches:
                sources, row_below = self._add_branches(last.branches, sources, row)
                free_row = max(free_row, row_below)
        return sources, free_row

    def _add_branches(self, branches: list[Branch], sources: list[Node], row: int) -> tuple[list[Node], int]:
        worst_first = sorted(branches, key=lambda branch: -self._trouble[branch])
        room = WIDEST if len(branches) <= WIDEST else WIDEST - 1  # the node for the rest takes a row
        drawn = set(worst_first[: room if branches[0].depth <= DEEPEST else 0])
        ends: list[Node] = []
        for branch in branches:
            if branch in drawn:
                last, row = self.add_branch(branch, sources, row)
                ends += last
        if rest := worst_first[len(drawn) :]:
            failed = sum(self._trouble[branch] == _FAILED for branch in rest)
            caption, state = (f"{failed:,} failed", "failed") if failed else ("branches", "more")
            ends.append(self._add(f"{len(rest):,} more", caption, state, rest[0].turns[0], sources, row))
            row += 1
        return ends, row

    def _add(self, name: str, caption: str, state: str, turn: Turn, sources: list[Node], row: int) -> Node:
        self.nodes.append(Node(name, caption, state, turn, sources, row))
        return self.nodes[-1]


def _spells(branch: Branch) -> list[list[Turn]]:
    """Its turns, with those that one agent took in a row together."""
    spells: list[list[Turn]] = []
    for turn in branch.turns:
        if spells and spells[-1][-1].agent == turn.agent and not spells[-1][-1].branches:
            spells[-1].append(turn)
        else:
            spells.append([turn])
    return spells


def _path(source: Node, target: Node) -> str:
    """Along the sender's row, which is free, and then a curve in the gap before the receiver."""
    y1, y2, bend = source.y + _HEIGHT / 2, target.y + _HEIGHT / 2, target.x - _GAP * 0.6
    curve = f"C{bend},{y1} {bend},{y2} {target.x - 9},{y2}"
    return f"M{source.x + source.width},{y1} H{target.x - _GAP} {curve} H{target.x - 2}"
