suffix = ".old"
