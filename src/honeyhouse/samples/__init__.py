"""Generated data for the reference project's sources, and what the demo shows of the result."""

from __future__ import annotations

from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from honeyhouse.samples import traffic

DAYS = 14

SHOWCASE = {
    "Traffic by day": """
        SELECT t.ds, t.requests, t.visitors, t.pageviews, w.visitors AS visitors_7d, s.sessions,
          round(100 * s.bounce_rate, 1) AS bounce_percent
        FROM traffic_daily t
        JOIN visitors_7d w ON w.ds = t.ds
        JOIN sessions_daily s ON s.ds = t.ds
        ORDER BY t.ds DESC LIMIT 14""",
    "Top pages": (
        "SELECT path, sum(pageviews) AS pageviews FROM top_pages"
        " GROUP BY path ORDER BY pageviews DESC, path LIMIT 5"
    ),
    "Top referrers": (
        "SELECT host, sum(pageviews) AS pageviews FROM referrers"
        " GROUP BY host ORDER BY pageviews DESC, host LIMIT 5"
    ),
}


def write_samples(folder: Path, last_day: date | None = None) -> dict[str, list[Path]]:
    """Write two weeks of files, up to yesterday. Returns those of each source table."""
    last_day = last_day or datetime.now(UTC).date() - timedelta(days=1)
    days = [last_day - timedelta(days=back) for back in reversed(range(DAYS))]
    folder.mkdir(parents=True, exist_ok=True)
    logs = []
    for day, lines in zip(days, traffic.access_logs(days), strict=True):
        logs.append(folder / f"access-{day}.log")
        logs[-1].write_text("".join(lines), encoding="utf-8")
    return {"access_log": logs}
