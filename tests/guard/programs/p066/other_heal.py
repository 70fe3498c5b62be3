trial = 0o027
