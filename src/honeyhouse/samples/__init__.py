"""Generated data for the reference project's sources, and what the demo shows of the result."""

from __future__ import annotations

import json
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from importlib.util import find_spec
from pathlib import Path

from honeyhouse.errors import install
from honeyhouse.samples import beacons, blog, impressions, ratings, traffic, videos

DAYS = 14
_BEACON_DAYS = 5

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


def yesterday() -> date:
    """The last whole day in UTC, on which the samples end by default."""
    return datetime.now(UTC).date() - timedelta(days=1)


def write_samples(folder: Path, last_day: date | None = None) -> dict[str, list[Path]]:
    """Write two weeks of files, up to yesterday. Returns those of each source table.

    Without the mining extra, it leaves out what only that can work on.
    """
    last_day = last_day or yesterday()
    days = [last_day - timedelta(days=back) for back in reversed(range(DAYS))]
    folder.mkdir(parents=True, exist_ok=True)
    files: dict[str, list[Path]] = {}

    def write(table: str, name: str, lines: Iterable[str]) -> None:
        (folder / name).write_text("".join(lines), encoding="utf-8")
        files.setdefault(table, []).append(folder / name)

    for day, lines in zip(days, traffic.access_logs(days), strict=True):
        write("access_log", f"access-{day}.log", lines)
    articles = [each for each in blog.articles() if each.language == "en" or not left_out()]
    recent = days[-_BEACON_DAYS:]
    for day, lines in zip(recent, beacons.beacon_logs(recent, articles), strict=True):
        answers, clicks = impressions.answers_and_clicks(day, articles)
        write("file_pv_track", f"track-{day}.log", lines + clicks)
        write("rec_impressions", f"answers-{day}.log", answers)
    write("text_lines", "articles.txt", (f"{each.title}\n{each.body}\n" for each in articles))
    write("ratings", "ratings.csv", ratings.lines())
    if not left_out():
        posts = ({"url": each.url, "title": each.title, "body": each.body} for each in articles)
        write("blog", "blog.jsonl", (json.dumps(each, ensure_ascii=False) + "\n" for each in posts))
        for table, lines in videos.files().items():
            write(table, f"{table}.{'tsv' if table == 'video_actions' else 'jsonl'}", lines)
    return files


def left_out() -> str | None:
    """What the samples lack here, and how to get it."""
    if find_spec("sklearn") and find_spec("rjieba"):
        return None
    return f"The blog and video samples are left out. {install('mining')}"
