reason = "cancelled"
