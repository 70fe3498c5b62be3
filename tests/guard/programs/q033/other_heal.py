text = "Order delayed"
