action = "restart"
