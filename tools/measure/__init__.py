"""The scripts behind the figures in docs/measurements.md."""
