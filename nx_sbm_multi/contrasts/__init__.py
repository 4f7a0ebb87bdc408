"""How snapshots differ: their profiles, their clusters and tests between groups."""
