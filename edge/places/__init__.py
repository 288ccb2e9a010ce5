"""Where a photo was taken: towns, venues, people's own places and GPX tracks."""
