"""Large access logs, made from the demo's generator."""

from datetime import date, timedelta

from honeyhouse.samples import traffic

FIRST_DAY = date(2024, 1, 1)


def write_access_log(path, lines, days=14):
    """About so many lines. One generated day is repeated, with other addresses each time."""
    [pattern] = traffic.access_logs([FIRST_DAY], new_readers=min(4000, max(lines // days // 5, 5)))
    per_day = lines // days
    with path.open("w") as out:
        for day in (FIRST_DAY + timedelta(days=n) for n in range(days)):
            for copy, start in enumerate(range(0, per_day, len(pattern))):
                text = "".join(pattern[: per_day - start]).replace(f"{FIRST_DAY:%d/%b/%Y}", f"{day:%d/%b/%Y}")
                out.write(text.replace("198.18.", f"10.{copy % 256}."))
    return path
