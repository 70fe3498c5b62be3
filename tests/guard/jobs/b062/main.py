import asyncio
import sys

class Runner:
    def __init__(self, pinned):
        self.pinned = pinned

    async def launch(self, suite, spec):
        shards = spec["cpus"] * spec["per_cpu"]
        print("estimated shards:", shards)
        if suite in self.pinned:
            shards = self.pinned[suite]
        argv = [sys.executable, "-c", "pass", suite, str(shards)]
        child = await asyncio.create_subprocess_exec(*argv)
        return await child.wait()

asyncio.run(Runner({"smoke": 1}).launch("smoke", {"cpus": 2, "per_cpu": None}))
print("done")
