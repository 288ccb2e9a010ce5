"""Stars, with which people mark the photos that they want to keep."""
