"""One reader for each source of models, each ending in a `Circuit`."""
