"""The peer for whole runs: read, count cached stems, LSA and k-means. It stores nothing.

python tests/benchmarks/plain_script.py FILE.jsonl[.gz] K
"""

import functools
import gzip
import json
import sys

from nltk.stem.snowball import SnowballStemmer
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize

if __name__ == "__main__":
    path, k = sys.argv[1], int(sys.argv[2])
    with (gzip.open if path.endswith(".gz") else open)(path, "rt") as file:
        texts = [json.loads(line)["text"] for line in file]
    stem = functools.cache(SnowballStemmer("english").stem)
    words = CountVectorizer(stop_words="english").build_analyzer()
    vectorizer = CountVectorizer(analyzer=lambda text: [stem(w) for w in words(text)], min_df=2)
    weights = TfidfTransformer(sublinear_tf=True).fit_transform(vectorizer.fit_transform(texts))
    points = normalize(TruncatedSVD(100, random_state=0).fit_transform(weights))
    print(len(set(KMeans(k, n_init=10, random_state=0).fit_predict(points))))
