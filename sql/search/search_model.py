from honeyhouse import task

COLUMNS = {
    "model": ("string", "What p is predicted from."),
    "train_rows": ("bigint", "The pairs of a query and an article that it learnt from."),
    "test_rows": ("bigint", "The held-out pairs that it was scored on."),
    "rmse": ("double", "The root of its weighted mean squared error on those."),
}


@task(
    inputs={"pairs": "SELECT * FROM search_features WHERE query_vector <> ''"},
    columns=COLUMNS,
    publish={"key": ["model"]},
)
def search_model(pairs):
    """The error of ridge regressions for p on queries that they never saw, beside predicting the mean.

    Every fifth query is held out. A pair weighs as much as its query has clicks, since p is
    only as sure as that. The penalty is chosen by cross-validation over the training queries.
    """
    rows = sorted(pairs.to_pylist(), key=lambda row: (row["query"], row["url"]))
    queries = sorted({row["query"] for row in rows})
    if len(queries) < 3:
        return {name: [] for name in COLUMNS}

    import numpy as np
    from sklearn.dummy import DummyRegressor
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.linear_model import RidgeCV
    from sklearn.metrics import root_mean_squared_error
    from sklearn.model_selection import GroupKFold

    held_out = set(queries[::5])
    test = np.array([row["query"] in held_out for row in rows])
    p, weights = (np.array([row[name] for row in rows], float) for name in ("p", "query_clicks"))
    weights /= weights.mean()
    words = [parsed(row["query_vector"]) | parsed(row["article_vector"]) for row in rows]
    # Scaled up, so that the penalty which thousands of words need does not flatten these two.
    matches = [{name: 10 * row[name] for name in ("text_match", "title_match")} for row in rows]
    groups = [row["query"] for row in rows if row["query"] not in held_out]
    folds = list(GroupKFold(min(3, len(set(groups)))).split(groups, groups=groups))
    ridge = RidgeCV(alphas=(0.1, 1, 10, 100, 1000), cv=folds, scoring="neg_mean_squared_error")
    models = {
        "mean": (DummyRegressor(), words),
        "vectors": (ridge, words),
        "vectors and matches": (ridge, [one | other for one, other in zip(words, matches, strict=True)]),
    }
    errors = []
    for model, features in models.values():
        x = DictVectorizer().fit_transform(features)
        guesses = model.fit(x[~test], p[~test], weights[~test]).predict(x[test])
        errors.append(round(root_mean_squared_error(p[test], guesses, sample_weight=weights[test]), 4))
    return {
        "model": list(models),
        "train_rows": [(~test).sum()] * len(models),
        "test_rows": [test.sum()] * len(models),
        "rmse": errors,
    }


def parsed(vector):
    return {index: float(weight) for index, weight in (pair.split(":") for pair in vector.split())}
