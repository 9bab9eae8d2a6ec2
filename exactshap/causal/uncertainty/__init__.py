"""Causal values when the causal model is uncertain: over intervals on edge weights or on table entries."""
