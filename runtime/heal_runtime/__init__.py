"""The part of heal-lsp that lives in the user's process: instrument, pause, describe, apply.

It uses the standard library alone and runs on Python 3.7 and later.
"""
