trial = 0o077
