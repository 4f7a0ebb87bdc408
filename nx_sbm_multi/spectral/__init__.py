"""Operators, the eigensolver, k-means and the paper's algorithm."""
