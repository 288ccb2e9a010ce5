"""Sync over MQTT: the wire format, its two ends, and pairing. docs/protocol.md describes the messages."""
