"""Text that is safe to show and to store: no control characters, and no secrets."""
