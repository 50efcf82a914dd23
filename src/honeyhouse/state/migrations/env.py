"""Run by Alembic, on the connection that `migrate` gives it."""

from alembic import context

from honeyhouse.state.migrations import VERSION_TABLE

if __name__ == "env_py":
    context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
    context.run_migrations()
