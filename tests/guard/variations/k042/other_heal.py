vote = "rum"
