"""Grouping photos into clusters by time and position."""
