"""What the operating system provides: folders, SQLite files, locks and threads."""
