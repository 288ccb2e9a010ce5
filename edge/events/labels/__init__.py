"""Choosing an event's label, and learning from the labels that people give."""
