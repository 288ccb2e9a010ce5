"""Fuzzing of the parsers that are compiled."""
