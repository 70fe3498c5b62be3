from contextvars import ContextVar

tenant = ContextVar("tenant", default="public")

def record(event):
    with open(f"{tenant.get()}.audit", "a") as handle:
        handle.write(event + "\n")
