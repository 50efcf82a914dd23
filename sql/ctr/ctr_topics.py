from honeyhouse import task

WORDS = """
SELECT item_id, word, times
FROM video_titles
LATERAL VIEW explode(title_features) title AS word, times
WHERE times > 0
"""
COLUMNS = {
    "item_id": ("bigint", "The video."),
    "topic": ("int", "The number of its title's likeliest topic."),
}
# Up to FEW titles are all read in each of ten passes. Of more, SAMPLE are read once.
FEW = 10_000
SAMPLE = 200_000


@task(inputs={"words": WORDS}, columns=COLUMNS)
def ctr_topics(words, var):
    """For each video that has a title, the likeliest of the topics that LDA finds in the titles."""
    if not len(words):
        return {"item_id": [], "topic": []}

    import numpy as np
    from scipy.sparse import csr_array
    from sklearn.decomposition import LatentDirichletAllocation

    items, rows = numbered(words["item_id"])
    _, columns = numbered(words["word"])
    counts = csr_array((words["times"].to_numpy(), (rows, columns)))
    sample = counts[np.random.default_rng(0).permutation(len(items))[:SAMPLE]]
    model = LatentDirichletAllocation(
        int(var["topics"]), batch_size=4096, total_samples=len(items), max_doc_update_iter=20, random_state=0
    )
    if len(items) <= FEW:
        model.fit(sample)
    else:
        model.partial_fit(sample)
    # The topic that most of a title's words are expected to come from. That is one matrix product,
    # where model.transform iterates over each title.
    topic_given_word = (model.components_ / model.components_.sum(axis=0)).T.copy()
    chunks = (counts[at : at + SAMPLE] for at in range(0, len(items), SAMPLE))
    topics = [(chunk @ topic_given_word).argmax(axis=1) for chunk in chunks]
    return {"item_id": items, "topic": np.concatenate(topics)}


def numbered(column):
    """The distinct values, and each row's place among them. They are sorted, as rows come in any order."""
    import pyarrow.compute as pc

    distinct = pc.unique(column).sort()
    return distinct, pc.index_in(column, distinct).to_numpy()
