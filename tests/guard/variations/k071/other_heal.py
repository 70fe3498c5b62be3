note = "sent"
