"""Values, events, interfaces, errors and the fold. Nothing here does I/O."""
