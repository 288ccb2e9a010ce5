"""Finding photos: by words, by likeness, and as copies of each other. On arrays and records."""
