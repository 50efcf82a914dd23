"""ItemCF, from a file of ratings to recommendations."""

import csv
import itertools
import math

import numpy as np
import pytest

from honeyhouse import HoneyhouseError
from honeyhouse.samples import ratings
from tests.support import shared

pytestmark = pytest.mark.slow


def rows_of(name):
    with shared(f"cases/itemcf/{name}").open() as file:
        return list(csv.reader(file))[1:]


def test_the_textbook_case(reference):
    reference.warehouse.load("ratings", shared("cases/itemcf/ratings.tsv"))
    reference.run("itemcf")
    assert reference.rows("SELECT count(*) FROM itemcf_cooccurrence") == [(47,)]
    assert sorted(reference.rows("SELECT user_id, item_id, score, rated FROM itemcf_scores")) == sorted(
        (user, item, float(score), rated == "true") for user, item, score, rated in rows_of("scores.csv")
    )


def test_all_of_movielens(reference):
    reference.warehouse.load("ratings", shared("data/movielens/ratings.csv"))
    built = {each["table"]: each["rows"] for each in reference.warehouse.run("itemcf_recommendations")}
    assert (built["itemcf_cooccurrence"], built["itemcf_scores"]) == (26_325_068, 5_878_648)
    wanted = {
        (user, int(rank), item, float(score)) for user, rank, item, score in rows_of("movielens_top10.csv")
    }
    assert len(wanted) == 40
    assert wanted < set(reference.sql("SELECT user_id, rank, item_id, score FROM itemcf_recommendations"))


def top_ten(known, items, similarity="count", neighbours=0, max_items=0):
    """The model with dense matrices. `known` has each user's (item, rating) pairs, the oldest first."""
    matrix = np.zeros((len(known), items + 1))
    for row, history in zip(matrix, known.values(), strict=True):
        for item, rating in history[-max_items:]:
            row[item] = rating
    alike = np.sign(matrix).T @ np.sign(matrix)
    if similarity == "cosine":
        alike = np.sqrt(alike**2 / np.maximum(1, np.outer(alike.diagonal(), alike.diagonal())))
    for item, row in enumerate(alike) if neighbours else ():
        row[[other for other in np.argsort(-row, kind="stable") if other != item][neighbours:]] = 0
    return {
        user: [
            int(item)
            for item in np.argsort(-scores.round(6), kind="stable")
            if scores[item] and item not in dict(history)
        ][:10]
        for (user, history), scores in zip(known.items(), matrix @ alike, strict=True)
    }


@pytest.mark.parametrize(
    ("users", "variables"),
    [
        (30, {}),
        (90, {"max_items": 9}),
        (90, {"neighbours": 5}),
        (90, {"similarity": "cosine", "neighbours": 7, "max_items": 12}),
    ],
)
def test_recommendations_and_their_evaluation_agree_with_matrices(reference, users, variables):
    lines, histories = list(ratings.lines(users, items=60)), {}
    for user, item, rating, _ in csv.reader(lines[1:]):
        histories.setdefault(user, []).append((int(item), float(rating)))
    reference.load("ratings", "".join(lines))
    reference.run("itemcf", vars=variables)
    assert sorted(reference.sql("SELECT user_id, rank, item_id FROM itemcf_recommendations")) == sorted(
        (user, rank, str(item))
        for user, items in top_ten(histories, 60, **variables).items()
        for rank, item in enumerate(items, 1)
    )

    known = {user: history[: len(history) - len(history) // 5] for user, history in histories.items()}
    measures = []
    for user, items in top_ten(known, 60, **variables).items():
        later = dict(histories[user][len(known[user]) :])
        gains = [1 / math.log2(rank + 1) for rank, item in enumerate(items, 1) if item in later]
        best = sum(1 / math.log2(rank + 2) for rank in range(len(later)))
        measures.append((len(gains) / 10, len(gains) / len(later), sum(gains) / best))
    ours, popularity = reference.sql(
        "SELECT precision_at_10, recall_at_10, ndcg_at_10 FROM itemcf_evaluation ORDER BY model"
    )
    assert ours == pytest.approx(np.mean(measures, axis=0))
    assert ours[2] > popularity[2]


def test_any_separator_and_header_loads_alike(reference):
    headers = [None, ("userId", "ItemId", "Ratings"), ("USERID", "movieId", "rating")]
    files, wanted = [], []
    for at, (separator, header) in enumerate(itertools.product(",\t;", headers)):
        rows = filter(None, [header, (str(at), "101", "4.5"), (f"ann{at}", "dune", "3")])
        files.append(reference.write(f"in/{at}.csv", [separator.join(row) for row in rows]))
        wanted += [(str(at), "101", 4.5), (f"ann{at}", "dune", 3)]
    reference.warehouse.load("ratings", *files)
    assert sorted(reference.rows("SELECT user_id, item_id, rating FROM ratings")) == sorted(wanted)


def test_a_time_is_read_in_each_of_its_forms(reference):
    times = ["1709283600", "1709283600000", "2024-03-01 09:00:00", "2024-03-01T10:00:00+01:00"]
    reference.load("ratings", [f"ann,dune,4,{each}" for each in times])
    assert reference.rows("SELECT CAST(ts AS STRING) FROM ratings") == [("2024-03-01 09:00:00",)] * 4


@pytest.mark.parametrize("header", [[], ["user, item, rating"]])
def test_a_rating_that_is_no_number_is_a_reject(reference, header):
    wrong = ["great", "", "NaN", "Infinity", "-"]
    reference.load("ratings", [*header, "ann, dune, 4", *(f"bob,dune,{each}" for each in wrong)])
    assert reference.rows("SELECT user_id, item_id, rating FROM ratings") == [("ann", "dune", 4)]
    assert reference.rows("SELECT count(*) FROM ratings_rejects WHERE reason LIKE '%rating%'") == [(5,)]


@pytest.mark.parametrize(
    ("variables", "message"),
    [({"similarity": "jaccard"}, "count or cosine, not jaccard"), ({"neighbours": -1}, "a whole number")],
)
def test_a_wrong_variable_is_named(reference, variables, message):
    reference.load("ratings", ["ann,dune,4"])
    with pytest.raises(HoneyhouseError, match=message):
        reference.run("itemcf", vars=variables)
