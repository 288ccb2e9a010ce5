"""The program behind `tools/install`. It uses only the standard library, since it runs before anything is installed."""
