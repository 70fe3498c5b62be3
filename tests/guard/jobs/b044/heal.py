stem = "draft"
