note = "sent 1"
