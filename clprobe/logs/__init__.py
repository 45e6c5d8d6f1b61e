"""Readers for other profilers' logs, and what those logs mean."""
