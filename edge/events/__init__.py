"""From photos to events: clustering, the edits laid over it, labels and titles."""
