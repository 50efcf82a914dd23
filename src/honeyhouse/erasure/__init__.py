"""Erasing people from all that a target keeps.

An erasure is logged first, as keyed hashes, and each later stage needs only those. So it can be taken again
from its start by whoever finds it unfinished. `erasing` takes it through these modules:

    people      reads `KIND=VALUE`
    sources     rewrites the raw files, with `ingest/scrubbing.py`, and their partitions
    names       takes people out of those files' names, and out of a pull's cursor
    collected   overwrites the collector's files and its queue
    rebuilding  has the planner build again what read those partitions, and publishes it
    tracing     finds the columns to which a value has come, in the tables that cannot be rebuilt
    rows        finds the rows that have it there, and commits their partitions without them
    databases   removes jobs, redacts errors and drafts, and compacts SQLite's files
    leftovers   deletes old versions, copies and uploads, and names what is out of reach
    readers     clears the recommender's stores

`report` is what they tell of it.
"""
