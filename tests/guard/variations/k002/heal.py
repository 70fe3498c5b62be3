user.set("kim")
