"""Instrument in-scope code as it loads. Nothing of the program's changes on disk."""
