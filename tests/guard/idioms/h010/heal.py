state.user = "guest"
