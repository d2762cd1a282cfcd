"""What happened in a run, for people to read. The terminal, the inbox and a comparison's report all show this.

`grouping` sorts a run's events by branch and attempt, `words` puts each event in a sentence, and `changes` says
how one turn's context differs from another's. All text is raw: whoever shows it escapes it.
"""

from handrail.timeline.grouping import Timeline
from handrail.timeline.steps import Branch, Step, Turn

__all__ = ["Branch", "Step", "Timeline", "Turn"]
