"""Small helpers that know nothing of photos' features."""
