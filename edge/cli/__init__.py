"""The `edgetag` command: a thin skin on the library. Each command imports only what it uses."""
