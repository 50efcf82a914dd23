"""Adopting a Hive warehouse: from a folder of cron scripts to tasks and descriptors.

Nothing in the folder is run. `adoption.py` takes these steps, in order:

1. `runs.py` follows each script, with `shell/`, and notes what it would hand to Hive and to Sqoop.
   `parameters.py` says what to start a script with, and `days.py` and `epochs.py` stand in for its day.
2. `statements.py` cuts that SQL into statements, and `catalog.py` finds each table's definition.
3. `jobs.py` sorts the statements into tasks, and `supplies.py` finds the tables that are to be sources.
4. `tasks.py`, `sources.py`, `exports.py` and `functions.py` draft the project's files.
5. `trial.py` checks the drafts in a copy of the project, and traces each error to its script.
"""
