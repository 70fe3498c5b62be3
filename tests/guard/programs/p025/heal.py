base.search.append("vendor")
