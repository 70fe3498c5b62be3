cursor = "restart"
