"""MySQL is killed in the middle of a publish."""

import pytest
import sqlalchemy as sa

from honeyhouse import HoneyhouseError
from tests.support.projects import event

ROWS = 30_000


def test_the_previous_rows_stay_and_the_next_run_publishes(shop, database_server):
    server = database_server("mysql")
    shop.use_database(server.new_database())
    shop.source()
    shop.task("people", "SELECT who, n FROM events WHERE ds = '{{ ds }}'", publish=True)
    shop.load("events", [event("2024-03-01", "ann", 7)])
    shop.run()
    shop.load("events", [event("2024-03-01", f"p{who}") for who in range(ROWS)])

    def kill(_, __, statement, *___):
        if statement.startswith("INSERT INTO `people`") and server.process.poll() is None:
            server.stop()

    sa.event.listen(sa.Engine, "after_cursor_execute", kill)
    try:
        with pytest.raises(HoneyhouseError, match="Check that the database is up"):
            shop.run()
    finally:
        sa.event.remove(sa.Engine, "after_cursor_execute", kill)
        server.stop()
        server.start()
    totals = "SELECT count(*), sum(n) FROM people"
    assert shop.sql(totals) == [(1, 7)]
    # This process could not give its lease back, and lives on. Others see that once the lease has lapsed.
    shop.sql("UPDATE hh_leases SET expires_at = '2000-01-01'")
    shop.cli("status", "--check", code=1)
    assert shop.run() == []
    shop.cli("status", "--check")
    assert shop.sql(totals) == shop.rows(totals) == [(ROWS + 1, ROWS + 7)]
