from store import Store

class UserStore(Store):
    def __init__(self, user):
        shard = user["id"] % 4
        super().__init__(prefix="users", shard=shard)

UserStore({"id": None}).save()
print("done")
