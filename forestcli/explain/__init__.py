"""Explanations: importance, dependence, interaction, contributions and rules."""
