unit = "lb"
