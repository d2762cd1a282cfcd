"""Telling people that a run needs them.

`news` works out what a target has not yet been told of a run, `wording` puts that into words, `targets` sends it,
and an `Outbox` does all three for one target, again and again.
"""

from handrail.host.notices.outbox import Outbox, sending
from handrail.host.notices.targets import open_targets

__all__ = ["Outbox", "open_targets", "sending"]
