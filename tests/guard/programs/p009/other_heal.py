unit = "foot"
