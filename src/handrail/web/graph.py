"""Who handed the task to whom, laid out from left to right for an SVG drawing."""

from dataclasses import dataclass
from itertools import groupby

from handrail.protocol.state import Branch, Phase, Run, TurnRecord
from handrail.text.display import clipped, counted, visible

MOST_NODES = 100
_LONGEST_NAME = 24
_HEIGHT, _ROW, _GAP, _MARGIN, _LETTER = 52, 68, 44, 2, 8.2  # in pixels


@dataclass(eq=False)
class Node:
    """One spell of an agent with the task. An agent that gets it back appears again, so no arrow turns round."""

    name: str
    sources: list["Node"]
    row: int
    column: int
    turns: int = 0
    state: str = "done"
    x: float = 0
    y: float = 0
    width: float = 0
    height: float = _HEIGHT

    @property
    def label(self) -> str:
        return clipped(visible(self.name), _LONGEST_NAME)

    @property
    def caption(self) -> str:
        return counted(self.turns, "turn") if self.state == "done" else self.state


@dataclass(frozen=True)
class Graph:
    nodes: list[Node]
    edges: list[tuple[str, str, str]]
    """The sender, the receiver and the SVG path of each handoff."""
    width: float
    height: float
    left_out: int


def draw(run: Run) -> Graph:
    found: list[Node] = []
    _walk(run.main.root, [], 0, found)
    nodes = found[:MOST_NODES]
    x = float(_MARGIN)
    for _, group in groupby(sorted(nodes, key=lambda node: node.column), lambda node: node.column):
        column = list(group)
        width = round(max(8, *(len(node.label) for node in column)) * _LETTER + 32)
        for node in column:
            node.x, node.y, node.width = x, _MARGIN + node.row * _ROW, width
        x += width + _GAP
    edges = [(source.name, node.name, _path(source, node)) for node in nodes for source in node.sources]
    height = max((node.y for node in nodes), default=0) + _HEIGHT + _MARGIN
    return Graph(nodes, edges, x - _GAP + _MARGIN, height, len(found) - len(nodes))


def _walk(branch: Branch, sources: list[Node], row: int, nodes: list[Node]) -> tuple[list[Node], int]:
    """Add the branch after `sources`, from `row` down. Return the nodes that it ends with, and the next free row."""
    own: Node | None = None
    free_row = row + 1

    def visit(agent: str) -> Node:
        nonlocal own, sources
        if own is None or own.name != agent or sources != [own]:
            own = Node(agent, sources, row, max((source.column + 1 for source in sources), default=0))
            nodes.append(own)
            sources = [own]
        return own

    for _, group in groupby(branch.trail, type):
        ends: list[Node] = []
        child_row = row
        for entry in group:
            if isinstance(entry, TurnRecord):
                node = visit(entry.agent)
                node.turns += 1
                node.state = "failed" if entry.error else "done"
            else:
                last, child_row = _walk(entry, sources, child_row, nodes)
                ends += last
        sources, free_row = list(dict.fromkeys(ends)) or sources, max(free_row, child_row)
    if branch.id in branch.tree.waiting:
        visit(branch.agent).state = "waiting"
    elif branch.phase in (Phase.TURN, Phase.WRITE):
        visit(branch.agent).state = "working"
    return sources, free_row


def _path(source: Node, target: Node) -> str:
    """Along the sender's row, which is free, and then a curve in the gap before the receiver."""
    y1, y2, bend = source.y + _HEIGHT / 2, target.y + _HEIGHT / 2, target.x - _GAP * 0.6
    curve = f"C{bend},{y1} {bend},{y2} {target.x - 9},{y2}"
    return f"M{source.x + source.width},{y1} H{target.x - _GAP} {curve} H{target.x - 2}"
