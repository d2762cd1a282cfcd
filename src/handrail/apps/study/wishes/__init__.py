"""Turns a request, or a change to a plan, into typed values, and applies them."""
