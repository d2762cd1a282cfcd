"""The study supervisor."""
