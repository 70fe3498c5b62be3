return "Dr"
