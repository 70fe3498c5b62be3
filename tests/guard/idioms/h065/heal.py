use([1])
