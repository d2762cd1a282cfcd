"""Threads, tasks and waiting, behind one interface for plain and async code."""
