folder = "contrib"
