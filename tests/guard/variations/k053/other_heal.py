flags = "--quiet"
