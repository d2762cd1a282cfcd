"""Chat, embedding and entailment models."""
