"""How the files beside this one were made: by fslviz 0.1, which stored format version 1.

git worktree add ../first a36c598 && cd ../first && PYTHONPATH=. python ../main/tests/format_1/write.py

`labels.csv` and `jobs/` were written by `aca8548`, for the job that tests/analysis/test_keeping_answers.py describes.
"""

import json
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

HERE = Path(__file__).parent
LABELS = (
    "apple bus cat dog guitar hammer pizza chair lamp tree boat fish bird car cup shoe clock key bed mouse"
)
SHORT = {"start": "none", "steps": 20, "validate_every": 10, "queries": 2, "way": 5}
MODELS = {
    "quick": ("features.npz", "quick", {"steps": 60}, "gpn"),
    "relation": ("features.npz", "relationnet", SHORT | {"frozen": True}, "relationnet"),
    "convnet": ("pictures", "protonet", SHORT | {"backbone": "convnet", "size": 28}, "gml-paper"),
}
STOPPED = SHORT | {"frozen": True, "lr": 1e-2}


def write_pictures(root):
    """Twice as wide as high, which later versions frame differently. Pixel by pixel, so the bytes never vary."""
    for place, label in enumerate(LABELS.split()):
        (root / label).mkdir(parents=True)
        for number in range(6):
            rows, columns, channel = np.indices((16, 32, 3))
            pixels = (rows * (place + 1) + columns * (number + 3) * channel + 37 * place * channel) % 256
            Image.fromarray(pixels.astype(np.uint8)).save(root / label / f"{number}.ppm")
    return root


def probabilities(workspace, method):
    return workspace.run(method, workspace.episode(3, queries=2)).probabilities.round(5).tolist()


def main():
    import fslviz
    from fslviz.training.loop.run import Stopped
    from fslviz.training.loop.run_folder import RunFolder
    from fslviz.training.train import train_model
    from fslviz.workspace import sense_edits

    scratch = Path(tempfile.mkdtemp())
    os.environ["FSLVIZ_HOME"] = str(scratch)
    rng, labels = np.random.default_rng(0), np.repeat(LABELS.split(), 8)
    vectors = rng.normal(size=(20, 12)).repeat(8, 0) + rng.normal(size=(160, 12))
    np.savez(HERE / "features.npz", features=vectors.astype(np.float32), labels=labels)
    data = {"features.npz": HERE / "features.npz", "pictures": write_pictures(scratch / "pictures")}
    results = {}
    for name, (source, recipe, settings, method) in MODELS.items():
        model = fslviz.train(fslviz.open(data[source]), recipe, HERE / name, overwrite=True, **settings)
        results[name] = probabilities(fslviz.open(data[source], model=model), method)
        shutil.rmtree(HERE / name / ".run", ignore_errors=True)

    opened, folder = fslviz.open(data["features.npz"]), scratch / "run"

    def stop(line):
        if line.startswith("Step 10 "):
            RunFolder(folder).ask_to_stop()

    with suppress(Stopped):
        train_model(opened.dataset, opened.fits.vectors, "protonet", folder, STOPPED, tell=stop)
    shutil.copy(folder / "checkpoint.safetensors", HERE)
    results["resumed"] = fslviz.train(opened, out=folder, resume=True).card.history

    demo = fslviz.open("demo")
    episode = fslviz.with_support_domain(demo.dataset, demo.episode(5, shot=2, queries=2), "sketch")
    demo.save_episode(episode, HERE / "episode.json")
    results["episode"] = demo.run("gpn", episode).probabilities.round(5).tolist()

    edits = sense_edits("demo")
    edits.set("cat", "n02127808", demo.dataset.classes.set_index("label")["synset"]["cat"])
    edits.set("dog", "none", demo.dataset.classes.set_index("label")["synset"]["dog"])
    shutil.copytree(scratch / "data" / "senses", HERE / "senses", dirs_exist_ok=True)
    (HERE / "results.json").write_text(json.dumps(results))


if __name__ == "__main__":
    main()
