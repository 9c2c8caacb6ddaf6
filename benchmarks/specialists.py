"""Accuracy on specialist pictures, for the tables of docs/results.md. Each data set is a folder or a zip.

python benchmarks/specialists.py cells.zip solar.zip tiles.zip steel.zip
python benchmarks/specialists.py cells.zip --pooling global centre unusual texture peaks auto
python benchmarks/specialists.py cells.zip --shift tecom cellavision
python benchmarks/specialists.py tiles.zip --ignore-groups
"""

import argparse
from pathlib import Path

import fslviz

METHODS = "gml,linear,protonet"
_MOST_WAYS = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", nargs="+", type=Path)
    parser.add_argument("--pooling", nargs="+", default=["auto"])
    parser.add_argument("--shift", nargs=2, default=[None, None], metavar=("SUPPORT", "QUERIES"))
    parser.add_argument("--ignore-groups", action="store_true")
    parser.add_argument("--queries", type=int, default=7)
    parser.add_argument("--episodes", type=int, default=300)
    given = parser.parse_args()
    drawn = dict(zip(("support_domain", "query_domain"), given.shift, strict=True), queries=given.queries)
    for data in given.data:
        for pooling in given.pooling:
            view = fslviz.open(data, pooling=pooling, columns="group=" if given.ignore_groups else None)
            if "by-domain" in view.spaces:
                view = view.using(space="by-domain")
            way = min(_MOST_WAYS, len(view.dataset.classes))
            for shot in (5, 1):
                summary = fslviz.evaluate(
                    view, METHODS, given.episodes, way=way, shot=shot, **drawn
                ).summary()
                print(f"\n{data.name}, {pooling}, {view.space}, {way}-way {shot}-shot")
                print(summary[["accuracy", "ci95", "ci95_data", "chance"]].round(1).to_string(), flush=True)


if __name__ == "__main__":
    main()
