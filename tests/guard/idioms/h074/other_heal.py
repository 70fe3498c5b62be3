info.filename = "item-07"
