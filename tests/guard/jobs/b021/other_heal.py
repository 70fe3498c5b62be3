mode = 0o644
