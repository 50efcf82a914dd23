"""Following a shell script without running it. tree-sitter parses, and no program is ever started."""
