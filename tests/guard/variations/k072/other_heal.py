fields["user"] = "anon"
