SENDER = "noreply@example.org"
