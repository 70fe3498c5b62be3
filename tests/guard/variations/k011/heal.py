level = "-O2"
