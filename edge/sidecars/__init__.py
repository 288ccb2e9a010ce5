"""Writing XMP sidecars, and exporting photos with theirs."""
