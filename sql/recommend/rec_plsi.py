import warnings

from honeyhouse import task

COLUMNS = {
    "reader": ("string", "The reader, as in rec_reads."),
    "aspect": ("int", "The number of a taste that readers share."),
    "weight": ("double", "The part of the reader's reading that the aspect explains."),
}
LEAST_WEIGHT = 0.1


@task(inputs={"reads": "SELECT reader, url FROM rec_reads WHERE is_example"}, columns=COLUMNS)
def rec_plsi(reads, var):
    """PLSI's p(aspect | reader), where it is at least 0.1. Readers who share an aspect read alike."""
    if not len(reads):
        return {name: [] for name in COLUMNS}

    import numpy as np
    from scipy.sparse import csr_array
    from sklearn.decomposition import NMF
    from sklearn.exceptions import ConvergenceWarning

    reads = reads.sort_by([("reader", "ascending"), ("url", "ascending")])
    readers, urls = (reads[name].combine_chunks().dictionary_encode() for name in ("reader", "url"))
    matrix = csr_array((np.ones(len(reads)), (readers.indices.to_numpy(), urls.indices.to_numpy())))
    # Factorising under this loss maximises PLSI's likelihood (Gaussier and Goutte, 2005).
    aspects = min(int(var["aspects"]), *matrix.shape)
    model = NMF(
        aspects, init="random", solver="mu", beta_loss="kullback-leibler", max_iter=100, random_state=0
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        joint = model.fit_transform(matrix) * model.components_.sum(axis=1)
    weights = (joint / joint.sum(axis=1, keepdims=True)).round(3)
    rows, columns = np.nonzero(weights >= LEAST_WEIGHT)
    return {"reader": readers.dictionary.take(rows), "aspect": columns, "weight": weights[rows, columns]}
