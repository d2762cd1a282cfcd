"""The flows: which stages each has, and what a stage does with a ticket."""
