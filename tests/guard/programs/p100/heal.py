cursor = "page-0"
