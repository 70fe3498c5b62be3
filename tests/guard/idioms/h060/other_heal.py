return "END"
