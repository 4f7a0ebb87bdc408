"""Networks with known communities, and the least error that any method can have."""
