mode = "spawn"
