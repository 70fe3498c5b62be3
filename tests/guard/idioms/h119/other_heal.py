cache["new.bin"] = 9
