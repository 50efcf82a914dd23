"""Run the benchmarks named, or all: python -m benchmarks [NAME...]"""

import importlib
import sys

NAMES = [
    "load",
    "formats",
    "collector",
    "traffic",
    "history",
    "memory",
    "tasks",
    "environments",
    "erasing",
    "publishing",
    "scaling",
    "costs",
    "cluster",
    "hive_history",
    "dag_parsing",
    "dashboard",
    "metrics",
    "jobs",
    "itemcf",
    "ctr",
    "rec_quality",
    "rec_latency",
]

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"There is no benchmark {', '.join(unknown)}. Choose from: {', '.join(NAMES)}.")
for name in sys.argv[1:] or NAMES:
    importlib.import_module(f"benchmarks.{name}").main()
