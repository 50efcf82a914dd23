"""CTR features, from actions, titles, faces, audio and pictures to DeepFM's arrays and a baseline."""

import json
import random
from collections import Counter
from contextlib import closing

import numpy as np
import pytest
from scipy.stats import binomtest

from honeyhouse.samples import videos
from tests.support import shared
from tests.support.projects import Shop
from tests.support.serving import Site

pytestmark = pytest.mark.slow

FILES = videos.files()
RATES = "user_city_finish, user_city_like, item_city_finish, item_city_like"


def build(project, files, name="ctr"):
    for table, lines in files.items():
        project.load(table, "".join(lines), replace=True)
    project.run(name)
    return project


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return build(Shop(tmp_path_factory.mktemp("ctr") / "project", empty=False), FILES)


def features(project):
    """The two arrays as matrices, checked against the dictionary, and the field of each column."""
    indexes, values = map(
        np.array, zip(*project.rows("SELECT feature_index, feature_value FROM ctr_features"), strict=True)
    )
    field_of = dict(project.rows("SELECT feature_index, field FROM ctr_dictionary"))
    assert indexes.shape == values.shape
    assert np.isfinite(values).all()
    assert set(indexes.ravel()) == set(field_of) == set(range(len(field_of)))
    fields = [field for column in indexes.T for field in {field_of[index] for index in column}]
    assert len(fields) == len(set(fields)) == indexes.shape[1]
    return dict(zip(fields, values.T, strict=True))


def test_the_arrays(demo):
    values = features(demo)
    assert len(values["uid"]) == len(FILES["video_actions"])
    assert set(values["topic"]) == {1}
    assert (values["duration"].mean(), values["duration"].std()) == pytest.approx((0, 1))
    [(beauty, faceless)] = demo.rows("SELECT avg(beauty), count(*) - count(beauty) FROM ctr_inputs")
    assert np.isclose(values["beauty"], beauty).sum() == faceless > 0


def test_titles_of_one_topic_share_a_subject(demo):
    subjects = {}
    for item, topic in demo.rows("SELECT item_id, topic FROM ctr_topics"):
        subjects.setdefault(topic, Counter())[item % 8] += 1
    assert set(subjects) <= set(range(50))
    assert sum(max(each.values()) for each in subjects.values()) > 0.9 * len(FILES["video_titles"])


def test_the_baseline_learns_both_labels(demo):
    assert demo.sql("SELECT label FROM ctr_model WHERE auc > 0.68 ORDER BY label") == [
        ("finish",),
        ("liked",),
    ]


def test_audio_and_pictures_raise_the_auc_by_the_signal_planted_in_them(reference):
    # Most videos have few actions, so their ids cannot stand in for their features.
    files = videos.files(actions=6000, items=3000)
    media = {table: files.pop(table) for table in ("video_audio", "video_visual")}
    aucs = "SELECT auc, auc_without_media FROM ctr_model ORDER BY label"
    before = build(reference, files).sql(aucs)
    after = build(reference, media).sql(aucs)
    for (unaided, _), (aided, without_media) in zip(before, after, strict=True):
        assert aided > unaided + 0.02
        assert without_media == pytest.approx(unaided, abs=0.01)


def test_a_video_without_audio_gets_the_mean_and_a_flag(demo):
    values = features(demo)
    heard = {json.loads(line)["item_id"] for line in FILES["video_audio"]}
    is_flagged = values["audio_missing"] == 1
    assert (
        is_flagged.sum() == sum(int(line.split("\t")[2]) not in heard for line in FILES["video_actions"]) > 0
    )
    assert values["audio_1"][is_flagged] == pytest.approx(values["audio_1"][~is_flagged].mean())


def test_short_long_empty_and_repeated_lists(reference):
    lists = [(1, [9] * 5), (1, [1] * 128), (1, [1] * 128), (2, [3] * 130), (3, []), (4, None), (5, [3] * 128)]
    lists += [(6, [None] * 100 + [2])]
    audio = [json.dumps({"item_id": item, "audio_feature_128_dim": each}) + "\n" for item, each in lists]
    visual = ['{"item_id": 1, "video_feature_dim_128": [0.5]}\n']
    build(reference, {"video_audio": audio, "video_visual": visual}, "ctr_media")
    assert reference.rows("SELECT * FROM video_audio_rejects") == []
    rows = reference.rows("SELECT medium, item_id, components, cluster_id FROM ctr_media")
    found = {(medium, item): (components, cluster) for medium, item, components, cluster in rows}
    assert len(rows) == len(found)
    assert found.pop(("visual", 1)) == ([0, 0, 0, 0], 0)
    assert sorted(item for _, item in found) == [1, 2, 5, 6]
    assert found["audio", 2] == found["audio", 5] != found["audio", 1]
    # Its one number is the mean, as all the others are taken to be.
    assert found["audio", 6][0] == [0, 0, 0, 0]
    # Its full list is as far below the mean of 2 as that of video 2 is above it. Its short one is not.
    assert found["audio", 1][0][0] * found["audio", 2][0][0] < 0


def test_the_order_of_the_lines_changes_nothing(demo, reference):
    build(reference, {table: lines[::-1] for table, lines in FILES.items()})
    for table in ("ctr_topics", "ctr_media", "ctr_dictionary", "ctr_model"):
        everything = f"SELECT * FROM {table}"
        assert sorted(map(str, reference.rows(everything))) == sorted(map(str, demo.rows(everything)))


def test_shuffled_labels_teach_nothing(reference):
    files = videos.files(actions=20_000)
    rows = [line.split("\t") for line in files["video_actions"]]
    chance = random.Random(1)
    for row, labels in zip(rows, chance.sample([row[6:8] for row in rows], len(rows)), strict=True):
        # With four actions to a city, a rate that saw its own row would give the label away.
        row[1], row[6:8] = str(chance.randrange(5000)), labels
    build(reference, files | {"video_actions": ["\t".join(row) for row in rows]})
    assert reference.rows("SELECT count(*) > 0 FROM ctr_inputs WHERE audio_missing + visual_missing = 0") == [
        (True,)
    ]
    assert reference.sql("SELECT auc FROM ctr_model") == [(pytest.approx(0.5, abs=0.04),)] * 2


def test_no_rate_sees_its_own_row_or_those_held_out(demo, reference):
    actions = demo.rows("SELECT uid, item_id, fold, held_out FROM ctr_actions")
    flipped = {(uid, item) for uid, item, fold, held_out in actions if held_out or fold == 3}
    rows = [line.split("\t") for line in FILES["video_actions"]]
    for row in rows:
        if (int(row[0]), int(row[2])) in flipped:
            row[6:8] = [str(1 - int(label)) for label in row[6:8]]
    build(reference, {"video_actions": ["\t".join(row) for row in rows]}, "ctr_inputs")
    for fold, is_same in ((3, True), (4, False)):
        rates = f"SELECT uid, item_id, {RATES} FROM ctr_inputs WHERE fold = {fold}"
        assert (sorted(reference.rows(rates)) == sorted(demo.rows(rates))) == is_same


def test_the_public_sample_without_titles_and_faces(reference):
    reference.warehouse.load("video_actions", shared("data/byterec_sample.txt"))
    reference.run("ctr")
    assert len(features(reference)["uid"]) == 200
    assert reference.rows("SELECT DISTINCT topic, gender FROM ctr_inputs") == [(-1, -1)]


def test_long_videos_with_titles_and_faces(reference):
    reference.warehouse.load("video_actions", shared("cases/ctr/long_videos.tsv"))
    [(item,)] = reference.rows("SELECT min(item_id) FROM video_actions")
    title = f'{{"item_id": {item}, "title_features": {{"5": 2}}}}\n'
    face = f'{{"item_id": {item}, "face_attrs": [{{"gender": 1, "beauty": 0.5, "relative_position": []}}]}}\n'
    build(reference, {"video_titles": [title] * 2, "video_faces": [face] * 2})
    counts = "count(*), count(DISTINCT item_id), count(DISTINCT uid), sum(finish), sum(liked)"
    assert reference.rows(f"SELECT {counts} FROM ctr_features") == [(223, 13, 223, 114, 3)]
    assert reference.rows("SELECT DISTINCT duration FROM ctr_inputs") == [(300,)]
    assert reference.rows("SELECT DISTINCT item_id, gender FROM ctr_inputs WHERE topic >= 0") == [(item, 1)]
    assert set(features(reference)["duration"]) == {0}
    assert reference.sql("SELECT distinct_values FROM ctr_profile WHERE column_name = 'item_id'") == [(13,)]


def test_the_report_has_each_rate_with_its_interval(demo):
    with closing(Site(demo)) as site:
        assert 'class="blank' not in site.http.get("/reports/ctr").text
        _, *rows = site.csv("/reports/ctr/liking-by-channel.csv")
    actions = [line.split("\t") for line in FILES["video_actions"]]
    assert [row[0] for row in rows] == ["0", "1", "2"]
    for channel, *numbers in rows:
        liked = [int(action[7]) for action in actions if action[5] == channel]
        interval = binomtest(sum(liked), len(liked)).proportion_ci(method="wilson")
        assert list(map(float, numbers)) == pytest.approx([np.mean(liked), *interval], abs=1e-5)
