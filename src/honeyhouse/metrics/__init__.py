"""The files in metrics/, and exact answers to whatever is asked of them.

A question passes through these modules, in order:

    question   reads the words that a command, a URL or a call has
    binding    binds the file's HiveQL to its table
    coverage   finds the partitions that the range needs, and what a reader must be told of them
    queries    makes one query of the question
    running    has the embedded engine answer, within limits; on a cluster, from `copies`

`asking` takes it through them.
"""
