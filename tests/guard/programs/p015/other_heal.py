extra = Access.WRITE
