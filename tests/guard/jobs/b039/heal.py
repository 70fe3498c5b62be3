mode = 0o600
