"""Teams of agents that act on real systems."""
