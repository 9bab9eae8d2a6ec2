"""The exact method that suits a problem's shape."""

from exactshap.solvers.branch import find, maximize

__all__ = ["find", "maximize"]
