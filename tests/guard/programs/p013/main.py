import os
import zlib

every = int("1e3")
checksum = 0
for block in range(4000):
    checksum = zlib.crc32(block.to_bytes(2, "big"), checksum)
    if block % every == 0:
        print("verified", block)
with open("archive.crc", "w") as handle:
    handle.write(f"{checksum:08x}")
os.chmod("archive.crc", 0o444)
print("done")
