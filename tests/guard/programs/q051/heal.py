name = "lint"
