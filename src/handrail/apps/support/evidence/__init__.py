"""From the passages that a search found to an outcome. Code decides it, because small models never abstain."""
