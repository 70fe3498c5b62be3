default = 20
