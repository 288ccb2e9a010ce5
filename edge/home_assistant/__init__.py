"""Telling Home Assistant what is happening now: in the household, and in front of each fixed camera."""
