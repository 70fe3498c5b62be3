import asyncio
import subprocess
import sys

async def estimate():
    eta = int("soon")
    await asyncio.sleep(0)
    return eta

async def target():
    return "docs"

async def main():
    return await asyncio.gather(estimate(), target())

wait, name = asyncio.run(main())
print(wait)
subprocess.run([sys.executable, "-c", "pass", name])
print("done")
