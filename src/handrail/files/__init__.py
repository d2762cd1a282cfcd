"""Files: where they live, how they are locked, SQLite databases, and tables as people save them."""
