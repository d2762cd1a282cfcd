"""A comparison as JSON, Markdown, CSV and one HTML page."""

from collections.abc import Sequence
from pathlib import Path

from handrail.compare.folder import REPORTS, as_stored
from handrail.compare.report.page import page
from handrail.compare.report.text import as_csv, markdown
from handrail.compare.result import Comparison
from handrail.compare.trials import Trial
from handrail.files.paths import write_private


def write_reports(folder: Path, comparison: Comparison, trials: Sequence[Trial]) -> None:
    texts = markdown(comparison), page(comparison, trials), as_csv(comparison)
    contents = [as_stored(comparison), *(text.encode(errors="backslashreplace") for text in texts)]
    for name, content in zip(REPORTS, contents, strict=True):
        write_private(folder / name, content)
