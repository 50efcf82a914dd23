"""The reference project's metrics, on a log small enough to work out by eye."""

from tests.support.projects import hit

OWN = "https://www.shop.example/"


def test_the_metrics(reference):
    a, b, c = "192.0.2.1", "192.0.2.2", "192.0.2.3"
    reference.load(
        "access_log",
        [
            hit(ip=a, time="09:00:00", path="/a", referrer="https://www.Search.example/?q=x"),
            hit(ip=a, time="09:00:01", path="/site.css", referrer=OWN),
            hit(ip=a, time="09:30:00", path="/b", referrer=OWN),
            hit(ip=a, time="10:00:01", path="/b"),
            hit(ip=b, time="10:00:00", path="/a"),
            hit(ip=b, time="10:01:00", path="/gone", status=404),
            hit(ip=c, path="/a", agent="Googlebot/2.1"),
            hit("02/Mar/2024", ip=a),
            hit("02/Mar/2024", ip=c),
        ],
    )
    reference.run()
    first_day = {
        "requests, visitors, bytes, pageviews, errors FROM traffic_daily": [(7, 3, 700, 4, 1)],
        "hour, requests FROM traffic_hourly": [(9, 4), (10, 3)],
        "rank, path, pageviews, visitors FROM top_pages": [(1, "/a", 2, 2), (2, "/b", 2, 1)],
        "host, pageviews FROM referrers": [("search.example", 1)],
        "status, requests, share FROM status_codes": [(200, 6, 6 / 7), (404, 1, 1 / 7)],
        "path, status, people FROM error_pages": [("/gone", 404, 1)],
        "kind, requests FROM bots_daily": [("bots", 1), ("people", 6)],
        "sessions, bounce_rate, seconds_per_session FROM sessions_daily": [(3, 2 / 3, 600)],
        "path, sessions, bounce_rate FROM entry_pages": [("/a", 2, 0.5), ("/b", 1, 1)],
    }
    second_day = {
        "visitors, people FROM visitors_7d": [(3, 3)],
        "new_visitors, returning_visitors FROM new_visitors": [(1, 1)],
        "cohort, days_later, cohort_size, retention FROM retention_cohorts": [
            ("2024-03-01", 1, 2, 0.5),
            ("2024-03-02", 0, 1, 1),
        ],
    }
    for day, tables in {"2024-03-01": first_day, "2024-03-02": second_day}.items():
        for select, rows in tables.items():
            assert reference.sql(f"SELECT {select} WHERE ds = '{day}' ORDER BY 1") == rows, select
