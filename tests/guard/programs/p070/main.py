from array import array

ring = array("B", bytes(64))
for tick in range(6000):
    sample = 300 if tick == 5900 else tick % 200
    ring[tick % 64] = sample
    if tick % 2000 == 0:
        print("tick", tick)
with open("trace.bin", "wb") as handle:
    handle.write(ring.tobytes())
print("done")
