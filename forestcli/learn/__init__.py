"""Fitting: forests, boosted trees, CART, pruning, held-out estimates and imports."""
