"""Conversations. A thread is a list of runs, one for each message, which share a history and take turns to move."""
