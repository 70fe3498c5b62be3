contact["email"] = change["mail"]
