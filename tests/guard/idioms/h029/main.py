import contextvars
import sqlite3

tenant = contextvars.ContextVar("tenant")
tenant.set("main")
guest = {}["tenant"]
token = tenant.set(guest)
print(tenant.get())
tenant.reset(token)
sqlite3.connect(":memory:").execute("select ?", (tenant.get(),))
print("done")
