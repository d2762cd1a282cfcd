"""Whether each decision, send and call was allowed at its moment.

The witnesses share no code with the runtime. They know what people saw and chose, and hold what happens to the
rules in the manual. When the journal takes an event such as `approved`, each witness's `on_approved` is called.
"""

from simulator.witness.conversation import Conversation
from simulator.witness.decisions import Decisions
from simulator.witness.sends import Sends
from simulator.witness.spending import Spending

__all__ = ["Conversation", "Decisions", "Sends", "Spending"]
