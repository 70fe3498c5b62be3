preview["APP_WORKERS"] = "n=4"
