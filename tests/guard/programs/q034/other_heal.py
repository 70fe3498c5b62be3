rate = copied
