"""Grouping photos into events and trips, labelling them, and people's edits of them."""
