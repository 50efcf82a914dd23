from collections import Counter

from honeyhouse import task

TEXTS = """
SELECT url, split_words(text) AS words, named_entities(title, substr(text, length(title) + 2)) AS entities
FROM blog_texts
"""
COLUMNS = {
    "url": ("string", "The article."),
    "words": ("map<string,double>", "Its most telling words, with their weights."),
    "entities": ("map<string,double>", "Its most telling names, with their weights."),
    "topics": ("array<double>", "Its share of each topic."),
}
KEPT = 10
VOCABULARY = 50_000
SAMPLE = 20_000


@task(inputs={"texts": TEXTS}, columns=COLUMNS)
def rec_articles(texts, var):
    """Each article's 10 most telling words and named entities, by TF-IDF, and its shares of LDA's topics."""
    import pyarrow as pa

    weights = pa.map_(pa.string(), pa.float64())
    rows = sorted(texts.to_pylist(), key=lambda row: row["url"])
    words, entities = ([row[name] or [] for row in rows] for name in ("words", "entities"))
    return {
        "url": [row["url"] for row in rows],
        "words": pa.array(most_telling(words), weights),
        "entities": pa.array(most_telling(entities), weights),
        "topics": topics_of(words, int(var["topics"])),
    }


def most_telling(texts):
    """For each list of terms, those with the greatest TF-IDF weights."""
    if not any(texts):
        return [[] for _ in texts]

    from sklearn.feature_extraction.text import TfidfVectorizer

    model = TfidfVectorizer(analyzer=list, sublinear_tf=True)
    matrix = model.fit_transform(texts).tolil()
    terms = model.get_feature_names_out()
    return [
        sorted(
            Counter(dict(zip(terms[places], (round(w, 3) for w in weights), strict=True))).most_common(KEPT)
        )
        for places, weights in zip(matrix.rows, matrix.data, strict=True)
    ]


def topics_of(texts, topics):
    """An article with no known word has no share of any topic."""
    if not any(texts):
        return [[0.0] * topics for _ in texts]

    import numpy as np
    from sklearn.decomposition import LatentDirichletAllocation
    from sklearn.feature_extraction.text import CountVectorizer

    counts = CountVectorizer(analyzer=list, max_features=VOCABULARY).fit_transform(texts)
    sample = counts[np.random.default_rng(0).permutation(len(texts))[:SAMPLE]]
    model = LatentDirichletAllocation(topics, max_doc_update_iter=20, random_state=0).fit(sample)
    return (model.transform(counts) * (counts.getnnz(axis=1) > 0)[:, None]).round(3).tolist()
