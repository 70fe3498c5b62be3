cache["new.bin"] = 0
