tenant.set("acme")
