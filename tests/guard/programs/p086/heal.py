handlers[Action.ARCHIVE] = print
