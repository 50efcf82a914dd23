"""HiveQL as data: text goes in, typed trees come out. Nothing here does I/O.

A task's SQL passes through these modules, in order:

    template   renders Jinja, and leaves the period as a symbol (`slots`)
    syntax     parses the text, with sqlglot
    bind       resolves names and gives each expression its Hive type (`expressions`, `functions`)
    tree       is the result
    windows    finds which partitions of each table the query reads
    render     writes the tree as an engine's SQL
"""
