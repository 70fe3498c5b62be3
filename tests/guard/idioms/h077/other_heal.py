target = "blob"
