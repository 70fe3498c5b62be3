"""Errors that a face shows to the user as they are."""


class UsageError(Exception):
    """Bad input. The message says what is wrong and what to do."""
