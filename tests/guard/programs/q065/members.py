def normalise(member):
    member["age"] = int(member["age"])
    member["email"] = member["email"].lower()
