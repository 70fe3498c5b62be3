extra = Access.EXECUTE
