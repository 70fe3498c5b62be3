project.find("meta").set("year", "2024")
