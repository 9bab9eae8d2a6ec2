"""Intervals, decisions and rankings, each written once for any solver and any family of scores."""
