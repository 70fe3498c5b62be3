custom = "load < 0"
