"""The time to rank 1,000 episodes for three methods, and to open one with its causes and figure.

python benchmarks/diagnosis.py demo
"""

import time

import numpy as np

from common import open_data, parser_for
from fslviz.analysis.diagnosis import diagnose
from fslviz.figures.failures import failure_cards

if __name__ == "__main__":
    for workspace in map(open_data, parser_for(__doc__).parse_args().data):
        workspace.prepare()
        start = time.perf_counter()
        run = diagnose(workspace, "gml,protonet,gpn")
        worst = run.ranking().index[:10]
        ranking = time.perf_counter() - start
        print(
            f"ranking: {ranking:.1f} s, {ranking / run.evaluation.summary().seconds.sum():.1f} times the methods' own"
        )
        for method in run.methods:
            seconds = []
            for index in worst:
                start = time.perf_counter()
                failure_cards(run.explain(index, method))
                seconds.append(time.perf_counter() - start)
            print(f"opening, {method}: median {np.median(seconds):.2f} s, most {max(seconds):.2f} s")
