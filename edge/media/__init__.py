"""Reading photo files: identity, metadata and pixels."""
