"""What students say, for the routers to learn from. All of it is model-written."""
