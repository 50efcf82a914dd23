import warnings

from honeyhouse import task

SAMPLE = """
SELECT finish, liked, held_out, feature_index, feature_value
FROM ctr_features
CROSS JOIN (SELECT count(*) AS actions FROM ctr_actions) total
WHERE lot < greatest(10, 10000 * CAST({{ var.model_rows }} AS BIGINT) / actions)
"""
COLUMNS = {
    "label": ("string", "What is predicted: finish or liked."),
    "train_rows": ("bigint", "The actions that the model learnt from."),
    "test_rows": ("bigint", "The held-out actions that it was scored on."),
    "base_rate": ("double", "The part of the training actions whose label is 1."),
    "auc": ("double", "The area under the ROC curve. 0.5 is chance, and 1 is perfect."),
    "auc_without_media": ("double", "The same, with no features of audio or pictures."),
}


@task(inputs={"actions": SAMPLE}, columns=COLUMNS, publish={"key": ["label"]})
def ctr_model(actions, var):
    """The held-out AUC of a logistic regression for each label: the baseline for DeepFM to beat.

    It is NULL unless both the training and the held-out actions have both outcomes. A second model,
    without the features of audio and pictures, shows what those add.
    """
    results = {name: [] for name in COLUMNS}
    if not len(actions):
        return results

    import numpy as np
    from sklearn.metrics import roc_auc_score

    labels = {name: actions[name].fill_null(-1).to_numpy() for name in ("finish", "liked")}
    features, order = sorted_matrix(actions, labels.values())
    without_media = features.copy()
    is_media = [field.startswith(("audio_", "visual_")) for field in (*var["categories"], *var["numbers"])]
    without_media.data[np.tile(is_media, len(actions))] = 0
    held_out = actions["held_out"].to_numpy()[order]
    for name, label in labels.items():
        y = label[order]
        train = (y >= 0) & ~held_out
        test = (y >= 0) & held_out
        aucs = [None, None]
        if len(np.unique(y[train])) == len(np.unique(y[test])) == 2:
            for place, matrix in enumerate((features, without_media)):
                scores = fitted(matrix[train], y[train]).decision_function(matrix[test])
                aucs[place] = round(roc_auc_score(y[test], scores), 4)
        row = (name, train.sum(), test.sum(), y[train].mean() if train.any() else None, *aucs)
        for column, value in zip(results.values(), row, strict=True):
            column.append(value)
    return results


def fitted(features, y):
    """Ten passes of the dual solver, by which the AUC has settled though the weights have not.

    Rare ids beside common categories make the primal solver take many times as long.
    """
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(C=0.3, solver="liblinear", dual=True, max_iter=10, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(features, y)


def sorted_matrix(actions, labels):
    """The features as a sparse matrix, and the order of its rows, which is the same on every engine."""
    import numpy as np
    import pyarrow.compute as pc
    from scipy.sparse import csr_matrix

    indexes, values = (
        pc.list_flatten(actions[name]).to_numpy().reshape(len(actions), -1)
        for name in ("feature_index", "feature_value")
    )
    # Engines differ in a double's last bits, which a solver would magnify.
    values = values.astype(np.float32)
    order = np.lexsort([*labels, *values.T, *indexes.T])
    starts = np.arange(0, indexes.size + 1, indexes.shape[1])
    return csr_matrix((values[order].ravel().astype(float), indexes[order].ravel(), starts)), order
