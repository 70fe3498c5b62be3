lines = ["5 * 5"]
