pattern = "b.*"
