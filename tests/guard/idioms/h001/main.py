import contextvars
import sqlite3

tenant = contextvars.ContextVar("tenant", default="none")
db = sqlite3.connect(":memory:")

def query():
    db.execute("select ?", (tenant.get(),))

def enter(request):
    tenant.set(request["tenant"])

enter({})
contextvars.copy_context().run(query)
print("done")
