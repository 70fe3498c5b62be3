chosen = "stable"
break
