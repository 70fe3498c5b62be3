text = "Order ready"
