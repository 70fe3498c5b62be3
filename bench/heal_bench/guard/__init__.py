"""`heal-lsp bench guard`: how well the guard tells unsafe heals from safe ones."""
