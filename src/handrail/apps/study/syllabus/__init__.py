"""Reads a syllabus file. Code takes the units that it lists, so that none is lost to a model's summary."""

from handrail.apps.study.syllabus.reader import Syllabus, read_syllabus

__all__ = ["Syllabus", "read_syllabus"]
