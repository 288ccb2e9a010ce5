"""The `edgetag` command: it parses arguments, calls the engine and prints. Each command imports only what it uses."""
