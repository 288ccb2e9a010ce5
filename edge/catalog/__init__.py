"""The SQLite catalog. No other package holds SQL."""
