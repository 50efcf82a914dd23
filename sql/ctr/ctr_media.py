import warnings

from honeyhouse import task

INPUTS = {
    "audio": "SELECT item_id, audio_feature_128_dim AS numbers FROM video_audio",
    "visual": "SELECT item_id, video_feature_dim_128 AS numbers FROM video_visual",
}
COLUMNS = {
    "medium": ("string", "audio or visual."),
    "item_id": ("bigint", "The video."),
    "cluster_id": ("int", "Its cluster, among those of this medium."),
    "components": ("array<double>", "Its principal components, the strongest first."),
}
WIDTH = 128
# The models are fitted on this many videos, and applied to this many at a time.
SAMPLE = 50_000


@task(inputs=INPUTS, columns=COLUMNS)
def ctr_media(audio, visual, var):
    """Each video's audio and its pictures, as a few principal components and a k-means cluster of those.

    The numbers that a short list lacks are the mean. Of a video that comes twice, the fuller list counts.
    """
    import pyarrow as pa

    parts = []
    for medium, videos in (("audio", audio), ("visual", visual)):
        sample = sample_of(videos) if len(videos) else []
        if not len(sample):
            continue
        project = fit_components(sample, int(var["components"]))
        items, components = components_of(videos, project)
        clusters = fit_clusters(project(sample), int(var["clusters"])).predict(components)
        lists = pa.FixedSizeListArray.from_arrays(components.ravel(), components.shape[1])
        parts.append(pa.table([pa.repeat(medium, len(items)), items, clusters, lists], list(COLUMNS)))
    return pa.concat_tables(parts) if parts else {name: [] for name in COLUMNS}


def matrices(videos):
    """The videos that have any number, in batches: their ids, and a matrix with NaN for what is missing."""
    import numpy as np
    import pyarrow.compute as pc

    for batch in videos.to_batches(SAMPLE):
        lists = pc.list_slice(batch["numbers"].fill_null([]), 0, WIDTH)
        lengths = pc.list_value_length(lists).to_numpy()
        matrix = np.full((len(batch), WIDTH), np.nan)
        matrix[np.arange(WIDTH) < lengths[:, None]] = lists.flatten().to_numpy(zero_copy_only=False)
        matrix[np.isinf(matrix)] = np.nan
        has_any = ~np.isnan(matrix).all(axis=1)
        yield batch["item_id"].to_numpy()[has_any], matrix[has_any]


def sample_of(videos):
    """The numbers of up to SAMPLE videos. They are sorted, as rows come in any order."""
    import numpy as np

    known = np.unique(np.concatenate([items for items, _ in matrices(videos)]))
    chosen = np.random.default_rng(0).permutation(known)[:SAMPLE]
    sample = np.concatenate([matrix[np.isin(items, chosen)] for items, matrix in matrices(videos)])
    return sample[np.lexsort(sample.T)]


def fit_components(sample, count):
    """A function from a matrix to its principal components, scaled so that the first has a spread of 1."""
    import numpy as np

    is_known = ~np.isnan(sample)
    mean = np.nansum(sample, axis=0) / np.maximum(is_known.sum(axis=0), 1)
    centred = np.nan_to_num(sample - mean)
    # Unlike scikit-learn's PCA, this also works with fewer videos than components.
    variances, axes = np.linalg.eigh(centred.T @ centred / len(sample))
    axes = axes[:, ::-1][:, :count] / (np.sqrt(variances[-1]) or 1)
    return lambda matrix: (np.nan_to_num(matrix - mean) @ axes).round(4)


def components_of(videos, project):
    """Each video once, with its components."""
    import numpy as np

    parts = [(items, np.isnan(matrix).sum(axis=1), project(matrix)) for items, matrix in matrices(videos)]
    items, missing, components = (np.concatenate(each) for each in zip(*parts, strict=True))
    # By video, then the fullest list first. The components settle a tie in the same way on every engine.
    order = np.lexsort([*components.T, missing, items])
    distinct, first = np.unique(items[order], return_index=True)
    return distinct, components[order[first]]


def fit_clusters(components, count):
    """k-means, which may find fewer clusters than asked if few videos differ."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return KMeans(min(count, len(components)), n_init=3, random_state=0).fit(components)
