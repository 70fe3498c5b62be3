import asyncio
from contextvars import ContextVar
from pathlib import Path

tenant = ContextVar("tenant", default="system")

async def checkpoint():
    Path(f"{tenant.get()}.state").write_text("ok")

async def handle(headers):
    tenant.set(headers["x-tenant"])
    await asyncio.sleep(0)
    print("served", tenant.get())
    await checkpoint()

async def main():
    await asyncio.create_task(handle({"accept": "*/*"}))

asyncio.run(main())
print("done")
