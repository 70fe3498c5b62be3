columns.append("city")
