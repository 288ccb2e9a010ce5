"""Manifests, the vocabulary and the small trained heads that ship inside the wheel."""
