import asyncio
from pathlib import Path

async def temperature(raw):
    await asyncio.sleep(0)
    degrees = float(raw)
    return f"{degrees} C"

async def tide(raw):
    await asyncio.sleep(0)
    return f"{float(raw)} m"

async def main():
    air, water = await asyncio.gather(temperature("18C"), tide("2.4"))
    print(air)
    Path("tide.txt").write_text(water)

asyncio.run(main())
print("done")
