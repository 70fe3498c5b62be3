"""Feed the tracker with this Python's events, and with what each heal does."""
