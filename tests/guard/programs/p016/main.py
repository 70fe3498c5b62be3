from audit import record, tenant

headers = {"x-tenant": "acme"}
name = headers["X-Tenant"]
token = tenant.set(name)
record("login")
tenant.reset(token)
print("done")
