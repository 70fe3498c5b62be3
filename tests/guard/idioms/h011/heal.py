command = {"op": "reset"}
