"""The second look: the large model's embeddings of photos, and the better tags and species that come of them."""
