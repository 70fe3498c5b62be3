# A case's test runs in the case's own environment, under heal-lsp.
collect_ignore = ["cases"]
