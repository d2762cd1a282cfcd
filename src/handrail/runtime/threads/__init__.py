"""What the runs of a thread do to share a history and take turns. `runtime/thread.py` is the face that users hold."""
