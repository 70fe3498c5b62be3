import asyncio

async def decode(frame):
    await asyncio.sleep(0)
    return int(frame, 16) / 10

async def produce(queue):
    for sensor, frame in [("attic", "d2"), ("cellar", "--"), ("hall", "c8")]:
        await queue.put((sensor, await decode(frame)))
    await queue.put(None)

async def consume(queue):
    with open("sensors.log", "w") as log:
        while (item := await queue.get()) is not None:
            sensor, celsius = item
            print(sensor, celsius)
            log.write(f"{sensor} {celsius}\n")

async def main():
    queue = asyncio.Queue(maxsize=1)
    await asyncio.gather(produce(queue), consume(queue))

asyncio.run(main())
print("done")
