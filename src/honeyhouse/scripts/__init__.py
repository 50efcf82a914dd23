"""HiveQL of more than one query: macros, views and whole scripts. Text in, typed trees out."""
