wanted = Access.SHARED
