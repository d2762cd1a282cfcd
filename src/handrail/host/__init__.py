"""What a process needs in order to look after the runs in a journal, whichever front it shows them through.

`Host` finds the coordinator of a run, and can drive runs in the background. `needs` says what a run needs of a
person and what they can do about it, `outcomes` what came of that, and `editing` reads what they type.
"""

from handrail.host.host import Host

__all__ = ["Host"]
