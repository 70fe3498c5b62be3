symbol = ">="
