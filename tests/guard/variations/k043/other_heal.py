draft.footer = "draft"
