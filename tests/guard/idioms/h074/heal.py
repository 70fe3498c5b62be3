info.filename = "item-7"
