"""The kinds of node, one to a file.

A kind of task has two classes: a `ParsedTask`, which binds its file, and a `Producer`, which makes
one period's rows. `project/loader.py` maps each file ending to the function that parses it.
"""
