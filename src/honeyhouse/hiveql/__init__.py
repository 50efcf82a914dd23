"""HiveQL as data: text goes in, typed trees come out. Nothing here does I/O."""
