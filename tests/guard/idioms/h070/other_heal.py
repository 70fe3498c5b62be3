label = "task"
