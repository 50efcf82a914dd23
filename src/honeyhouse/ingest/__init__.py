"""Raw files into source tables: keeping, recognising, framing, parsing and committing them."""
