chosen = "beta"
break
