columns.append("name")
