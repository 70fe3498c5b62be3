use([])
