tenant.set("public")
