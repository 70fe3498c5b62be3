SENDER = "ops@example.org"
