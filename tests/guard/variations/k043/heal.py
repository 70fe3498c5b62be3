draft.footer = "page 1"
