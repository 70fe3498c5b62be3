base.search.append("extras")
