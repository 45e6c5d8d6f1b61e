"""Renderers: a file for each output format."""
