"""Answers about a project that change nothing: is it right, is it fresh, what reads what."""
