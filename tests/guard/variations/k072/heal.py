fields["user"] = "guest"
