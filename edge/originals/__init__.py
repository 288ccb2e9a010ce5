"""Original files on the hub: its library folder, the trash, and what a device has yet to send."""
