import asyncio
from pathlib import Path
from meter import METRICS, account

async def main():
    await asyncio.to_thread(account, [b"header", "body text"])
    Path("metrics.prom").write_text(f"bytes_total {METRICS['bytes']}\n")

asyncio.run(main())
print("done")
