"""Finding photos by words, by similarity, and as duplicates of each other."""
