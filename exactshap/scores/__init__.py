"""Scores of a circuit: values, polynomials, and families of scores over a region."""
