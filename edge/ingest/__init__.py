"""Bringing photos into the catalog: by a scan, by a watch, or from a device."""
