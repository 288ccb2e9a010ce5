"""When a photo was taken: time zones, cameras' clock offsets, and devices without a real-time clock."""
