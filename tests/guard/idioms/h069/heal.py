access = Access.PRIVATE
