"""Benchmarks: cases, runs through the real pipeline, and metrics."""
