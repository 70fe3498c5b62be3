class Directory:
    def __init__(self, contacts):
        self.by_id = {c["id"]: c for c in contacts}
        self.by_team = {}
        for contact in contacts:
            self.by_team.setdefault(contact["team"], []).append(contact)

    def apply(self, change):
        contact = self.by_id[change["id"]]
        contact["email"] = change["email"]
