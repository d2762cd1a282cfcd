"""Approval rules: which writes go alone, which need several people, and which are never sent.

Everything here is a pure function from writes to what they require. The runtime records the answer and enforces it.
"""

from handrail.approval.rules import Allow, Deny, Limit, ProposedWrite, Require

__all__ = ["Allow", "Deny", "Limit", "ProposedWrite", "Require"]
