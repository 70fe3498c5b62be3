task.name = "pack"
