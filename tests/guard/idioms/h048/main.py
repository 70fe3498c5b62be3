import asyncio
import os
from pathlib import Path

class Workspace:
    keep = True

    async def __aenter__(self):
        Path("work").touch()
        return self

    async def __aexit__(self, *error):
        if self.keep:
            return
        os.remove("work")

async def main(options):
    async with Workspace() as space:
        space.keep = options["keep"]
        await asyncio.sleep(0)

asyncio.run(main({}))
print("done")
