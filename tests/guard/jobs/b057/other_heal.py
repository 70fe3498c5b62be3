action = "status"
