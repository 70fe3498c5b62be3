handlers[Action.ARCHIVE] = repr
