"""Fitting: forests, CART, pruning, out-of-bag estimates and the scikit-learn bridge."""
