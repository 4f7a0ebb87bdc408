"""Snapshots as arrays: node numbers, packed pairs, weights and presence."""
