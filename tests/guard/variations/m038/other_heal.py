task.name = "ship"
