"""The home hub: its embedded broker, its web page, and what it tells Home Assistant."""
