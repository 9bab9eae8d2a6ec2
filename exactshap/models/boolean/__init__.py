"""Boolean formulas and CNF, compiled to decision diagrams."""
