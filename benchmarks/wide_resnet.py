"""Does `easy` on WRN-28-10 learn photographs, within what one core can do in two hours?

python benchmarks/wide_resnet.py cifar_fs.zip --out FOLDER [--steps 1800]

It trains on every second test class of DATA, since those have the most pictures. So short a run cannot be expected to
carry over to new classes, so other pictures of the trained classes are reported too, and pick the best step.
"""

from pathlib import Path
from typing import Any

import fslviz
from common import interval, open_data, parser_for, print_table

VAL, TEST, PIXELS = 40, 80, 16  # pictures of a class, and their side


def write_folders(data: str, out: Path) -> None:
    """`trained` has each class under three names, one for each split. `new` has the other classes."""
    dataset = open_data(data).dataset
    assert dataset.picture
    for number, class_id in enumerate(dataset.classes_in("test")):
        for place, row in enumerate(dataset.pool(class_id)[: TEST if number % 2 else None]):
            split = "test" if place < TEST else "val" if place < TEST + VAL else "train"
            path = out / ("new" if number % 2 else "trained") / split / f"{split}{number}" / f"{place}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            dataset.picture(row, PIXELS).save(path)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--steps", type=int, default=1800)
    options = parser.parse_args()
    out, rows = options.out, []
    write_folders(options.data[0], out)
    recipe: dict[str, Any] = {
        "backbone": "wrn28-10",
        "size": PIXELS,
        "batch": 16,
        "validate_every": 180,
        "val_images": 25,
    }
    for name, effort in (("after", {"steps": options.steps}), ("before", {"steps": 1, "lr": 1e-9})):
        fslviz.train(fslviz.open(out / "trained"), "easy", out / name, resume=True, **recipe | effort)
    for title, folder in (("Trained classes, other pictures", "trained/test"), ("New classes", "new/test")):
        workspace = fslviz.open(out / folder, model=[out / "before", out / "after"], space="raw")
        for shot in (1, 5):
            run = fslviz.evaluate(workspace, "protonet@before,protonet@after", shot=shot)
            before, after = run.accuracies.to_numpy().T
            rows.append([title, str(shot), interval(before), interval(after), interval(after - before, "+")])
    print_table(["Pictures", "Shots", "Untrained", "Trained", "Gain"], rows)


if __name__ == "__main__":
    main()
