preview["APP_WORKERS"] = "4"
