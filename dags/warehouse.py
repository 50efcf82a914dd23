"""The Airflow DAGs of this project. They follow sql/ and schemas/, so this file need not change."""

from pathlib import Path

from honeyhouse.airflow import build_dags

globals().update(build_dags(Path(__file__).resolve().parents[1]))
