"""The applications that ship with Handrail."""
