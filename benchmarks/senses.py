"""How many senses chosen from the names alone are equal to, or one edge from, those in a class table.

python benchmarks/senses.py office31-classes.csv cifar_fs-classes.csv
"""

import sys

import pandas as pd

from fslviz.knowledge.disambiguation import choose_senses
from fslviz.knowledge.wordnet import wordnet

if __name__ == "__main__":
    nouns = wordnet()
    for path in sys.argv[1:]:
        table = pd.read_csv(path)
        pairs = zip(choose_senses(table["label"].tolist(), []), table["synset"], strict=True)
        near = sum(bool(a and (a in (b, *nouns.hypernyms(b)) or b in nouns.hypernyms(a))) for a, b in pairs)
        print(f"{path}: {near} of {len(table)}")
