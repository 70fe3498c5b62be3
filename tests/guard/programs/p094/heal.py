folder = "addons"
