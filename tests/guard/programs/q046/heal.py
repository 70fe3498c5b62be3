fallback = "#general"
