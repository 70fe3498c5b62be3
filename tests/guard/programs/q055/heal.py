summary = "no changes"
