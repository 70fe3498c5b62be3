"""Checks that heal-lsp changes nothing, and costs nothing, until a crash. Each is a command."""
