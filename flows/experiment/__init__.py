"""The paper's experiments, run on a directory of labelled corpora."""
