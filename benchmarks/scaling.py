"""How a traced GML episode's time grows with its queries, and the memory of 10,000 episodes.

python benchmarks/scaling.py cifar_fs.zip
"""

import resource
import timeit
from functools import partial

import numpy as np

from common import open_data, parser_for, print_table
from fslviz.analysis.evaluation import evaluate

QUERIES = (75, 250, 500, 1000, 2000)

if __name__ == "__main__":
    for workspace in map(open_data, parser_for(__doc__).parse_args().data):
        evaluate(workspace, "protonet,gml", 10_000, keep_queries=True)
        print(
            f"10,000 episodes: peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB\n"
        )
        rows = []
        for preset in ("gml", "gml-paper"):
            episodes = [workspace.episode(queries=count // 5) for count in QUERIES]
            seconds = [
                min(timeit.repeat(partial(workspace.trace, preset, e), number=1, repeat=2)) for e in episodes
            ]
            power = np.polyfit(np.log(QUERIES[2:]), np.log(seconds[2:]), 1)[0]
            rows.append([f"`{preset}`", *(f"{each:.2f} s" for each in seconds), f"{power:.1f}"])
        print_table(["Queries", *(f"{count:,}" for count in QUERIES), "Power, from 500"], rows)
