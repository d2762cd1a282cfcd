"""Who handed the task to whom, laid out from left to right for an SVG drawing."""

from dataclasses import dataclass
from itertools import groupby

from handrail.protocol.state import Branch, Phase, Run, TurnRecord
from handrail.system.display import clipped, counted, visible

MOST_AGENTS = 60
_HEIGHT, _ROW, _GAP, _MARGIN, _ARC = 52, 68, 52, 4, 30
_LETTER, _LONGEST_NAME = 8.2, 24


@dataclass
class Node:
    name: str
    turns: int = 0
    state: str = "done"
    column: int = 0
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
    edges: dict[tuple[str, str], str]
    """The SVG path of each handoff."""
    width: float
    height: float
    left_out: int


Edges = dict[tuple[str, str], None]


def draw(run: Run) -> Graph:
    found: dict[str, Node] = {}
    edges: Edges = {}
    _walk(run.main.root, [], found, edges)
    nodes = dict(list(found.items())[:MOST_AGENTS])
    pairs = [(nodes[a], nodes[b]) for a, b in edges if a in nodes and b in nodes]
    order = {name: number for number, name in enumerate(nodes)}
    for source, target in sorted(pairs, key=lambda pair: order[pair[1].name]):
        if order[source.name] < order[target.name]:
            target.column = max(target.column, source.column + 1)
    has_arcs = any(target.column != source.column + 1 for source, target in pairs)
    width, height = _place(list(nodes.values()), _ARC if has_arcs else _MARGIN)
    paths = {(source.name, target.name): _path(source, target) for source, target in pairs}
    return Graph(list(nodes.values()), paths, width, height, len(found) - len(nodes))


def _walk(branch: Branch, sources: list[str], nodes: dict[str, Node], edges: Edges) -> list[str]:
    """Add the branch's turns after those of `sources`, and return the agents that it ends with."""

    def visit(agent: str) -> Node:
        nonlocal sources
        edges.update({(source, agent): None for source in sources if source != agent})
        sources = [agent]
        return nodes.setdefault(agent, Node(agent))

    for _, group in groupby(branch.trail, type):
        ends: list[str] = []
        for entry in group:
            if isinstance(entry, TurnRecord):
                node = visit(entry.agent)
                node.turns += 1
                node.state = "failed" if entry.error else "done"
            else:
                ends += _walk(entry, sources, nodes, edges)
        sources = ends or sources
    if branch.id in branch.tree.waiting:
        visit(branch.agent).state = "waiting"
    elif branch.phase in (Phase.TURN, Phase.WRITE):
        visit(branch.agent).state = "working"
    return sources


def _place(nodes: list[Node], margin: float) -> tuple[float, float]:
    columns: dict[int, list[Node]] = {}
    for node in sorted(nodes, key=lambda node: node.column):
        columns.setdefault(node.column, []).append(node)
    tallest, x = max(map(len, columns.values()), default=1), float(_MARGIN)
    for column in columns.values():
        width = round(max(max(len(node.label) for node in column), 8) * _LETTER + 32)
        for row, node in enumerate(column):
            node.x, node.y, node.width = x, margin + (row + (tallest - len(column)) / 2) * _ROW, width
        x += width + _GAP
    return max(x - _GAP, 0) + _MARGIN, (tallest - 1) * _ROW + _HEIGHT + 2 * margin


def _path(source: Node, target: Node) -> str:
    """Straight across to the next column. A leap forward arcs above, and a return arcs below."""
    if target.column == source.column + 1:
        x1, y1, x2, y2 = source.x + source.width, source.y + _HEIGHT / 2, target.x - 2, target.y + _HEIGHT / 2
        return f"M{x1},{y1} C{x1 + _GAP / 2},{y1} {x2 - _GAP / 2},{y2} {x2},{y2}"
    x1, x2 = source.x + source.width / 2, target.x + target.width / 2
    if target.column > source.column:
        y1, y2, bend = source.y, target.y - 2, min(source.y, target.y) - _ARC
    else:
        y1, y2, bend = source.y + _HEIGHT, target.y + _HEIGHT + 2, max(source.y, target.y) + _HEIGHT + _ARC
    return f"M{x1},{y1} C{x1},{bend} {x2},{bend} {x2},{y2}"
