"""The ledger's tables as they are today. `migrations/` makes them so. Times are in UTC."""

from __future__ import annotations

import sqlalchemy as sa
from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Integer, LargeBinary, String, Text

metadata = sa.MetaData()


class Moment(sa.TypeDecorator[object]):
    """A time with its microseconds, which MySQL's plain DATETIME rounds away."""

    impl = sa.DateTime
    cache_ok = True

    def load_dialect_impl(self, dialect: sa.Dialect) -> sa.types.TypeEngine[object]:
        """The type that a database is given for it."""
        if dialect.name != "mysql":
            return dialect.type_descriptor(sa.DateTime())  # type: ignore[arg-type]
        from sqlalchemy.dialects import mysql

        return dialect.type_descriptor(mysql.DATETIME(fsp=6))  # type: ignore[arg-type]


# A table's shape. `revision` rises with each commit to it, `generation` with each change of
# type. `known_types` also has the columns that were removed, since older partitions hold them.
tables = sa.Table(
    "hh_tables",
    metadata,
    Column("name", String(191), primary_key=True),
    Column("node", String(191), nullable=False),
    Column("shape", JSON, nullable=False),
    Column("known_types", JSON, nullable=False),
    Column("generation", Integer, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("is_outside", Boolean, nullable=False, server_default=sa.false()),
    Column("reshaped_at", BigInteger, nullable=False, server_default="0"),
    Column("removed", JSON),
)

# `step` is the period of the step that wrote the partition, and `period` the one that it covers.
partitions = sa.Table(
    "hh_partitions",
    metadata,
    Column("table_name", String(191), primary_key=True),
    Column("part", String(512), primary_key=True),
    Column("period", String(32), nullable=False),
    Column("step", String(32), nullable=False),
    Column("version", BigInteger, nullable=False),
    Column("generation", Integer, nullable=False),
    Column("row_count", BigInteger, nullable=False),
    Column("is_partial", Boolean, nullable=False),
    Column("built_at", Moment, nullable=False),
    Column("no_input", Boolean, nullable=False, server_default=sa.false()),
    Column("same_since", Moment),
    Column("revision", BigInteger),
)

# `state.records.StepRecord` explains the columns.
steps = sa.Table(
    "hh_steps",
    metadata,
    Column("node", String(191), primary_key=True),
    Column("period", String(32), primary_key=True),
    Column("code", String(64)),
    Column("inputs", JSON),
    Column("pinned", Boolean),
    Column("built_at", Moment),
    Column("seconds", Double),
    Column("warnings", JSON),
    Column("intent", JSON),
    Column("error", Text),
    Column("failed_at", Moment),
    Column("oldest_read", JSON),
    Column("lacking", JSON),
    Column("is_publishing", Boolean, nullable=False, server_default=sa.false()),
    Column("logic", String(80)),
)

# An environment's own tables and steps are in the tables above, under names that begin with its prefix.
environments = sa.Table(
    "hh_environments",
    metadata,
    Column("name", String(32), primary_key=True),
    Column("created_at", Moment, nullable=False),
    Column("used_at", Moment, nullable=False),
)

leases = sa.Table(
    "hh_leases",
    metadata,
    Column("name", String(255), primary_key=True),
    Column("fence", BigInteger, nullable=False),
    Column("holder", String(300)),
    Column("expires_at", Moment),
)

# A raw file. `state.files.RawFile` explains the columns.
files = sa.Table(
    "hh_files",
    metadata,
    Column("source", String(191), primary_key=True),
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("origin", String(191), nullable=False),
    Column("date", String(32), nullable=False),
    Column("names", JSON, nullable=False),
    Column("stored_as", String(255), nullable=False),
    Column("stages", JSON, nullable=False),
    Column("marks", JSON, nullable=False),
    Column("skip", BigInteger, nullable=False),
    Column("loaded_at", Moment, nullable=False),
    Column("rows_in", JSON, nullable=False),
    Column("rejects", BigInteger, nullable=False),
    Column("skipped", BigInteger, nullable=False),
    Column("has_times", Boolean, nullable=False),
    Column("latest", Moment),
    Column("is_damaged", Boolean, nullable=False, server_default=sa.false()),
    Column("erased", BigInteger, nullable=False, server_default="0"),
    Column("stored", JSON),
    Column("other_marks", JSON),
)

# One row, made by the first erasure.
erasure_key = sa.Table(
    "hh_erasure_key",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("secret", String(64), nullable=False),
)

# `state.erasures.Erasure` explains the columns. `people` is a list of `state.erased.Hashed`.
erasures = sa.Table(
    "hh_erasures",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("erased_at", Moment, nullable=False),
    Column("finished_at", Moment),
    Column("people", JSON, nullable=False),
    Column("left_behind", JSON, nullable=False),
)

# One row, made before the first write to the storage: whether it had data that this ledger never knew.
storage = sa.Table(
    "hh_storage",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("had_data", Boolean, nullable=False),
)

# What --complete-through declared. The origin `*` stands for all of a source's origins.
declared = sa.Table(
    "hh_complete",
    metadata,
    Column("source", String(191), primary_key=True),
    Column("origin", String(191), primary_key=True),
    Column("through", Moment, nullable=False),
)

# A table in this database that Honeyhouse owns. `shape` is NULL until it is first filled.
publications = sa.Table(
    "hh_publications",
    metadata,
    Column("target", String(64), primary_key=True),
    Column("table_name", String(191), nullable=False),
    Column("shape", JSON),
)

published = sa.Table(
    "hh_published",
    metadata,
    Column("target", String(64), primary_key=True),
    Column("part", String(512), primary_key=True),
    Column("period", String(32), nullable=False),
    Column("version", BigInteger, nullable=False),
    Column("published_at", Moment, nullable=False),
)

# A table that is, or is meant to be, in the target's `publish_to`, and why it last failed to get there.
sent = sa.Table(
    "hh_sent",
    metadata,
    Column("target", String(64), primary_key=True),
    Column("error", Text),
)

# The periods that `retention` has taken from a table. They never come back.
expired = sa.Table(
    "hh_expired",
    metadata,
    Column("table_name", String(191), primary_key=True),
    Column("period", String(32), primary_key=True),
    Column("expired_at", Moment, nullable=False),
    Column("is_awaited", Boolean, nullable=False, server_default=sa.false()),
)

# A file that lies in an inbox, or that was refused. `state.arrivals.Arrival` explains the columns.
arrivals = sa.Table(
    "hh_arrivals",
    metadata,
    Column("source", String(191), primary_key=True),
    Column("path_hash", String(64), primary_key=True),
    Column("path", Text, nullable=False),
    Column("stamp", String(191), nullable=False),
    Column("error", Text),
)

# The last refusal of each path, which stays when the incident is over.
refusals = sa.Table(
    "hh_refusals",
    metadata,
    Column("source", String(191), primary_key=True),
    Column("path_hash", String(64), primary_key=True),
    Column("path", Text, nullable=False),
    Column("error", Text, nullable=False),
    Column("refused_at", sa.DateTime, nullable=False),
)

# An incident that a channel has been told of, and whose end it has yet to hear. With the kind `period`, the
# last period for which a report or an alert on metrics is done.
alerts = sa.Table(
    "hh_alerts",
    metadata,
    Column("channel", String(32), primary_key=True),
    Column("incident", String(64), primary_key=True),
    Column("kind", String(32), nullable=False),
    Column("node", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("sent_at", Moment, nullable=False),
)

# Why a source's records were rejected, for pages that may not read the engine.
reasons = sa.Table(
    "hh_reasons",
    metadata,
    Column("source", String(191), primary_key=True),
    Column("commonest", JSON, nullable=False),
)

# `owner` is on the token's jobs. It is new for each token, although a name may be used again.
tokens = sa.Table(
    "hh_tokens",
    metadata,
    Column("name", String(64), primary_key=True),
    Column("digest", String(64), nullable=False),
    Column("scope", String(16), nullable=False),
    Column("owner", String(191), nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("role", String(64)),
    Column("expires_at", Moment),
)

# `state.audit.Event` explains the columns.
audit = sa.Table(
    "hh_audit",
    metadata,
    Column("at", Moment, primary_key=True),
    Column("id", String(32), primary_key=True),
    Column("who", String(191), nullable=False),
    Column("role", String(64), nullable=False),
    Column("action", String(16), nullable=False),
    Column("what", Text, nullable=False),
)

# Other programs read these two, so docs/jobs.md fixes their columns. `attempts` is the fencing number.
# `role` is all that the submitter's role allowed at the time.
jobs = sa.Table(
    "hh_jobs",
    metadata,
    Column("id", String(36), primary_key=True),
    Column("created_at", Moment, nullable=False),
    Column("owner", String(191), nullable=False, server_default=""),
    Column("status", String(16), nullable=False, server_default="pending"),
    Column("attempts", Integer, nullable=False, server_default="0"),
    Column("sql_text", Text),
    Column("template", String(191)),
    Column("params", Text),
    Column("idempotency_key", String(64)),
    Column("worker", String(300)),
    Column("lease_until", Moment),
    Column("started_at", Moment),
    Column("finished_at", Moment),
    Column("expires_at", Moment),
    Column("error", Text),
    Column("result_columns", JSON(none_as_null=True)),
    Column("row_count", BigInteger),
    Column("role", JSON(none_as_null=True)),
    Column("tables_read", JSON(none_as_null=True)),
    Column("caveats", JSON(none_as_null=True)),
    sa.Index("hh_jobs_queue", "status", "created_at"),
    sa.Index("hh_jobs_owner", "owner", "created_at"),
    sa.Index("hh_jobs_waiting", "owner", "status"),
    sa.Index("hh_jobs_expiry", "expires_at"),
    sa.Index("hh_jobs_retry", "idempotency_key", unique=True),
)

# A run of a result's rows, as JSON for any client and as Arrow for exact types.
job_results = sa.Table(
    "hh_job_results",
    metadata,
    Column("job_id", String(36), primary_key=True),
    Column("first_row", BigInteger, primary_key=True, autoincrement=False),
    Column("row_count", Integer, nullable=False),
    Column("rows_json", Text, nullable=False),
    Column("arrow", LargeBinary, nullable=False),
)

# A step that was taken. `state.history.Entry` explains the columns.
history = sa.Table(
    "hh_history",
    metadata,
    Column("started_at", Moment, primary_key=True),
    Column("id", String(32), primary_key=True),
    Column("run", String(255), nullable=False),
    Column("kind", String(16), nullable=False),
    Column("environment", String(32), nullable=False),
    Column("node", String(191), nullable=False),
    Column("period", String(32), nullable=False),
    Column("reason", String(32), nullable=False),
    Column("row_count", BigInteger),
    Column("seconds", Double, nullable=False),
    Column("error", Text),
)

# A file that someone has changed in the editor. `state.drafts.DraftFile` explains the columns.
drafts = sa.Table(
    "hh_drafts",
    metadata,
    Column("owner", String(191), primary_key=True),
    Column("path", String(191), primary_key=True),
    Column("text", Text),
    Column("base", String(64)),
    Column("tab", String(32), nullable=False),
    Column("saved_at", Moment, nullable=False),
)

# A file that the editor has written, or has begun to. A text is NULL where there was no file.
edits = sa.Table(
    "hh_edits",
    metadata,
    Column("id", BigInteger().with_variant(Integer(), "sqlite"), primary_key=True),
    Column("path", String(191), nullable=False),
    Column("text_before", Text),
    Column("text_after", Text),
    Column("author", String(191), nullable=False),
    Column("message", Text, nullable=False),
    Column("applied_at", Moment, nullable=False),
    Column("is_written", Boolean, nullable=False),
)

# What the editor asks of a job. It is not in `hh_jobs`, in which other programs may insert.
errands = sa.Table(
    "hh_errands",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("asked", JSON, nullable=False),
    Column("progress", JSON),
    Column("created_at", Moment, nullable=False),
)
