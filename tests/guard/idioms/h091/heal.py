wanted = Access.PRIVATE
