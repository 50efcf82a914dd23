"""Drafting a descriptor from a sample of a file."""
