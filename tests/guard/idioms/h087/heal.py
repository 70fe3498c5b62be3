folder = "plugins"
