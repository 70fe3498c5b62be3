label = "try 1"
