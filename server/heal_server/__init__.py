"""The faces of heal-lsp: the command line, terminal prompts and the language server."""
