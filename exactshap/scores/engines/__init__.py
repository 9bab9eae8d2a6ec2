"""Three ways to the same scores of rows of cells. Each estimates its cost, in processor cycles."""

BATCH = 3e8
"""The cycles after which a kernel returns to Python, where Ctrl-C lands."""
