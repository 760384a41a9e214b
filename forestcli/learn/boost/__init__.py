"""Boosted trees: their settings, the members that grow in step, and held-out figures."""
