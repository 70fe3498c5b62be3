state.user = "main"
