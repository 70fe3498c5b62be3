default = 10
