contact["email"] = "unknown@example.org"
