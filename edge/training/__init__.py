"""The commands that learn from people or ask them: `train`, `review` and `evaluate`."""
