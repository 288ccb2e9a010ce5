"""Taking photos: cameras, triggers, and the device's position."""
