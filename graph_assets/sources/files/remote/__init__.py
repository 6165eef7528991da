"""Remote file systems. Each kind is a module or class with `SETTINGS` and `create(host, settings)`."""
