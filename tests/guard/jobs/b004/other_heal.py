rejected.append("unreadable")
continue
