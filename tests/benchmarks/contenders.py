"""DCCC and its peers, each as one function."""

from functools import cache

import rjieba
from nltk.stem.snowball import SnowballStemmer
from scipy.sparse import csr_matrix
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF, TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize

from dccc_core.estimators import DCCC
from dccc_core.text.vectorizer import TextVectorizer


def fit_dccc(counts, k, seed):
    return DCCC(k, random_state=seed).fit(counts)


def fit_dccc_auto(counts, k, seed):
    return fit_dccc(counts, "auto", seed)


def _compute_tf_idf(counts):
    return TfidfTransformer(sublinear_tf=True).fit_transform(counts)


def fit_kmeans(counts, k, seed):
    return KMeans(k, n_init=10, random_state=seed).fit_predict(_compute_tf_idf(counts))


def fit_lsa(counts, k, seed):
    svd = TruncatedSVD(min(100, *counts.shape), random_state=seed)
    points = normalize(svd.fit_transform(_compute_tf_idf(counts)))
    return KMeans(k, n_init=10, random_state=seed).fit_predict(points)


def fit_nmf(counts, k, seed):
    return (
        NMF(k, init="nndsvda", random_state=seed)
        .fit_transform(_compute_tf_idf(counts))
        .argmax(axis=1)
    )


def fit_sib(counts, k, seed):
    from sib import SIB

    return SIB(k, random_state=seed).fit(csr_matrix(counts, dtype=float)).labels_


def run_text_vectorizer(texts, language):
    return TextVectorizer().fit_transform(texts)


def count_vectorizer(texts, language):
    if language == "chinese":
        return CountVectorizer(analyzer=rjieba.cut, min_df=2).fit_transform(texts)
    stem = cache(SnowballStemmer(language).stem if language in SnowballStemmer.languages else str)
    split = CountVectorizer(stop_words="english").build_analyzer()
    vectorizer = CountVectorizer(analyzer=lambda text: list(map(stem, split(text))), min_df=2)
    return vectorizer.fit_transform(texts)


# Above this many documents a peer takes so long that it gets one seed.
LARGE = 8_000
PEERS = {"k-means": fit_kmeans, "LSA": fit_lsa, "NMF": fit_nmf, "sIB": fit_sib}
CLUSTERERS = {"DCCC": fit_dccc, "DCCC-auto": fit_dccc_auto, **PEERS}
VECTORIZERS = {"TextVectorizer": run_text_vectorizer, "CountVectorizer": count_vectorizer}
