"""The CTR pipeline on generated data of the ICME 2019 set's size, beside a tenth of it."""

import tempfile
from pathlib import Path

import duckdb

from benchmarks.measure import HONEYHOUSE, measure
from honeyhouse import Warehouse
from honeyhouse.scaffold import create_project

SIZES = {"actions": 19_622_340, "users": 70_711, "items": 3_687_157, "authors": 778_113, "tunes": 82_840}
GOAL_MEGABYTES = 8000
# Each video has an action, and the rest go mostly to a few. Titles have up to 8 of 100,000 words.
FILES = """
SET enable_progress_bar = false;
CREATE MACRO draw(n, salt) AS hash(concat(salt, n)) % 1000000007 / 1000000007;
CREATE MACRO pick(n, salt, choices) AS CAST(floor(draw(n, salt) * choices) AS BIGINT);
COPY (
  SELECT uid, pick(uid, 'city', 396) - 1, item, pick(item, 'author', {authors}), pick(item, 'town', 462) - 1,
    pick(n, 'channel', 5), CAST(draw(n, 'finish') < 0.8 * draw(uid, 'patience') AS INT),
    CAST(draw(n, 'like') < 0.04 * draw(uid, 'warmth') ** 3 AS INT),
    if(draw(item, 'silent') < 0.64, -1, pick(item, 'tune', {tunes})), uid + 1000,
    53080000000 + pick(item, 'time', 7000000), 3 + pick(item, 'length', if(item % 9999 = 0, 900, 20))
  FROM (
    SELECT n, pick(n, 'user', {users}) AS uid,
      if(n < {items}, n, CAST(floor(draw(n, 'item') ** 4 * {items}) AS BIGINT)) AS item
    FROM range({actions}) numbers(n)
  )
) TO '{folder}/video_actions' (FORMAT csv, DELIMITER '\t', HEADER false);
COPY (
  SELECT n AS item_id, map_from_entries([(CAST(word AS VARCHAR), 1) FOR word IN words]) AS title_features
  FROM (
    SELECT n, list_distinct([n % 50 * 2000 + pick(n * 8 + k, 'word', 2000) FOR k IN range(8)]) AS words
    FROM range({items}) numbers(n) WHERE draw(n, 'titled') < 0.85
  )
) TO '{folder}/video_titles' (FORMAT json);
COPY (
  SELECT n AS item_id, if(draw(n, 'empty') < 0.46, [], [{{
    gender: pick(n, 'gender', 2), beauty: round(draw(n, 'beauty'), 4),
    relative_position: [round(draw(n * 4 + k, 'place') / 2, 4) FOR k IN range(4)]
  }}]) AS face_attrs
  FROM range({items}) numbers(n)
) TO '{folder}/video_faces' (FORMAT json);
"""
# Every video has all 128 numbers, scattered around one of 16 styles.
EMBEDDINGS = """
COPY (
  SELECT n AS item_id, [round((n % 16 * k % 7 + random()) / 7, 4) FOR k IN range(128)] AS {field}
  FROM range({items}) numbers(n)
) TO '{file}' (FORMAT json);
"""
MEDIA = {"video_audio": "audio_feature_128_dim", "video_visual": "video_feature_dim_128"}


def main():
    tenth, whole = build(10), build(1)
    verdict = "met" if whole[1] < GOAL_MEGABYTES else "MISSED"
    print(f"  {whole[0] / tenth[0]:.1f} times as long; goal under {GOAL_MEGABYTES} MB: {verdict}")


def build(divisor):
    """Load and run that fraction of the data. Gives the seconds, and the peak of memory."""
    sizes = {name: size // divisor for name, size in SIZES.items()}
    with tempfile.TemporaryDirectory() as name:
        folder, project = Path(name), Path(name) / "project"
        create_project(project)
        with duckdb.connect() as database:
            database.execute(FILES.format(folder=folder, **sizes))
            for table, field in MEDIA.items():
                database.execute(EMBEDDINGS.format(file=folder / table, field=field, **sizes))
        loads = []
        for table in ("video_actions", "video_titles", "video_faces", *MEDIA):
            loads.append(measure(*HONEYHOUSE, "-p", project, "load", table, folder / table))
            (folder / table).unlink()
        run = measure(*HONEYHOUSE, "-p", project, "run", "ctr")
        [counted] = Warehouse(project).query("SELECT count(*) AS n FROM ctr_features").to_pylist()
        assert counted["n"] == sizes["actions"]
        [counted] = Warehouse(project).query("SELECT count(*) AS n FROM ctr_media").to_pylist()
        assert counted["n"] == 2 * sizes["items"]
    loading, megabytes = sum(each.seconds for each in loads), max(each.megabytes for each in (*loads, run))
    print(f"CTR features of {sizes['actions']:,} actions\n{run.output}", end="")
    print(f"  load {loading:.0f} s, run {run.seconds:.0f} s, {megabytes:.0f} MB", flush=True)
    return loading + run.seconds, megabytes
