"""Descriptors: the model of a JSON descriptor, and the one SELECT that it compiles to."""
