"""The hub's web page: rendered on the server, with one small script for live updates and shortcuts."""
