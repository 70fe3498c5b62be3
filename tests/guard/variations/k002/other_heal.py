user.set("lee")
