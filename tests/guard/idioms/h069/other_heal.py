access = Access.SHARED
