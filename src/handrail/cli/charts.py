"""An audit as bar charts, with the rows behind each figure."""

import sys
from itertools import groupby
from typing import Any

from handrail.cli.terminal import line_width, say, say_wrapped
from handrail.text.display import visible

_LABEL, _BAR = 28, 14
_MOST_BARS, _MOST_SPANS = 15, 8
_FULL_BAR = {"progress": 100, "days": 3, "estimates": 3}  # so that a lone small figure looks small


def show_audit(audit: dict[str, Any]) -> None:
    say()
    say_wrapped(audit["summary"])
    for chart in audit["overview"] + audit["findings"]:
        say()
        say_wrapped(chart["headline"])
        _show_bars(chart["figures"], _FULL_BAR.get(chart["kind"], 7))
    if audit["overview"]:
        say()
        say("#1 is a row of `handrail tasks`, and L1 a row of `handrail tasks log`.")
    for remark in audit["remarks"]:
        say_wrapped(remark)


def _show_bars(figures: list[dict[str, Any]], full: float) -> None:
    from rich.cells import cell_len, set_cell_size

    shown = figures[:_MOST_BARS]
    most = max(full, *(figure["value"] for figure in shown))
    block = "█" if "utf" in (sys.stdout.encoding or "").lower() else "="
    labels = [visible(figure["label"]) for figure in shown]
    label_width = min(max(map(cell_len, labels)), _LABEL if sys.stdout.isatty() else 200)
    text_width = max(len(figure["text"]) for figure in shown)
    for label, figure in zip(labels, shown, strict=True):
        label = label if cell_len(label) <= label_width else set_cell_size(label, label_width - 3) + "..."
        bar = block * max(round(_BAR * figure["value"] / most), figure["value"] > 0)
        line = f"  {set_cell_size(label, label_width)} {bar:{_BAR}} {figure['text']:{text_width}}"
        rows = " ".join(_spans("#", figure["tasks"]) + _spans("L", figure["entries"]))
        if cell_len(line) + len(rows) + 2 <= line_width():
            say(f"{line}  {rows}".rstrip())
        else:
            say(line.rstrip())
            say(f"      {rows}")
    if len(figures) > len(shown):
        say(f"  ... and {len(figures) - len(shown)} more, which --json lists")


def _spans(mark: str, ids: list[int]) -> list[str]:
    """Such as `L1-L4 L7`."""
    runs = [[row for _, row in run] for _, run in groupby(enumerate(ids), lambda pair: pair[1] - pair[0])]
    spans = [f"{mark}{run[0]}" + (f"-{mark}{run[-1]}" if run[1:] else "") for run in runs]
    return spans[:_MOST_SPANS] + (["..."] if spans[_MOST_SPANS:] else [])
