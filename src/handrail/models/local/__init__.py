"""Models that run on this machine's CPU. Nothing heavy is imported until one is used."""
