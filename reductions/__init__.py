"""Hard instances with known answers."""
