"""Scoring: streamed batches, drift, and evaluation."""
