command = {"op": "status"}
