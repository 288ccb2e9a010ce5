"""Tags of one's own: taught by example, suggested by topic, and trusted by their record. On arrays and records."""
