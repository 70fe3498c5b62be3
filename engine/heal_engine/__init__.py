"""The one pipeline behind every face: describe, propose, check, decide, apply, record."""
