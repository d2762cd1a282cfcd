"""Reads a document of any kind as Markdown, the one form that the applications work from."""

from handrail.apps.documents.reader import FORMATS, SUFFIXES, read_markdown, size_limit

__all__ = ["FORMATS", "SUFFIXES", "read_markdown", "size_limit"]
