level = "-O0"
