"""Compiled circuits in negation normal form: c2d, dsharp, d4 and SDD files, checked as they are read."""
