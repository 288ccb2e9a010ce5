"""Time zones and towns from a position, offline."""
