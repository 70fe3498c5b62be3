project.find("meta").set("year", "1999")
