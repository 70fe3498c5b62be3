length = len(response["body"])
