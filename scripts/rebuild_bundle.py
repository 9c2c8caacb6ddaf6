"""Rebuild everything in fslviz/bundled that is derived: WordNet nouns, credits, features and the model.

python scripts/rebuild_bundle.py [WORDNET_DIR]
python scripts/rebuild_bundle.py --keys   # after a change to a key that changes no result on the demo
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from fslviz.data.dataset import Dataset
from fslviz.data.demo import DEMO_DIR, load_demo
from fslviz.features.sources import find_source
from fslviz.features.sources.clip import Clip
from fslviz.features.sources.timm_models import Backbone
from fslviz.features.styles import looks
from fslviz.features.styles.found import DEMO_STYLES, found_styles
from fslviz.knowledge.senses import with_senses
from fslviz.knowledge.vectors import Sentences
from fslviz.knowledge.wording import class_vectors, phrases_of
from fslviz.knowledge.wordnet import NOUNS_FILE, read_database
from fslviz.lessons import backgrounds, names
from fslviz.storage import BUNDLED, cache_dir, key_of, replacing, write_json
from fslviz.tensor_files import save_tensors
from fslviz.training.quick.fit import BUNDLE_INPUTS, BUNDLED_STAGES, QuickFit
from fslviz.training.quick.text import COMMON_THINGS, DEMO_TEXT, common_things

CREDITS_HEAD = """\
# Credits

fslviz's code is under the MIT licence. The data in this folder keeps its own licences, whose texts are in
`licences/`. Where a text has a placeholder for the copyright holder, the holder is the maker
named below, and the link leads to their own notice.

- `wordnet-nouns.parquet`: nouns from WordNet 3.0, copyright 2006 Princeton University
  ([licence](licences/WordNet.txt)).
- `demo/*.safetensors`: computed from the pictures with `timm/resnet18.tv_in1k` (BSD-3-Clause),
  `timm/vit_small_patch14_dinov2.lvd142m` (Apache-2.0), `timm/vit_base_patch32_clip_224.openai` (OpenAI's CLIP) and
  `sentence-transformers/all-MiniLM-L6-v2` (Apache-2.0).
- `clip.things.safetensors`: that CLIP's reading of WordNet's names for ImageNet's thousand classes.
- `demo/classes.csv` and `office-home-senses.csv`: the WordNet senses are model-labelled.
- `demo/images.parquet`: the pictures below, rasterised on white and resized to 128 px. The sketches are
  28 px bitmaps, enlarged and smoothed. Labels are the sources' own names, screened by a model. Each row names
  the picture's source, original, credit and licence.

| Maker | Licence | Pictures |
| --- | --- | ---: |
"""


def credits_page(demo: Dataset) -> str:
    counts = demo.images.groupby(["credit", "licence", "licence_url"], dropna=False).size()
    rows = []
    for (credit, licence, url), count in counts.items():
        link = f"[{licence}]({url})" if isinstance(url, str) and url else licence
        maker = credit.replace("|", r"\|").replace("<", r"\<")
        rows.append(f"| {maker} | {link} | {count} |\n")
    return CREDITS_HEAD + "".join(rows)


def write_keys(demo: Dataset, folder: Path) -> None:
    fits = [QuickFit(demo, find_source(demo, name), Sentences()) for name in BUNDLED_STAGES]
    keys = {
        fit.bundle_file(stage).name: fit.inputs(stage)
        for fit in fits
        for stage in BUNDLED_STAGES[fit.source.name]
    }
    write_json(folder / BUNDLE_INPUTS, keys)


def rebuild_model(demo: Dataset, name: str, scratch: Path) -> None:
    backbone = find_source(demo, name)
    assert isinstance(backbone, Backbone | Clip)
    for stage in BUNDLED_STAGES[name]:
        # Each stage starts from the earlier ones as they are stored, features in half precision.
        fit = QuickFit(demo, backbone, Sentences(), bundle=scratch)
        tensors, summary = fit.stage(stage)
        if stage == "features":
            tensors = {"features": tensors["features"].half()}
        about = summary | {"backbone": backbone.source, "size": backbone.size}
        for path in (fit.bundle_file(stage), QuickFit(demo, backbone, Sentences()).bundle_file(stage)):
            save_tensors(path, tensors, **about)
        print(name, stage, summary.get("val_accuracy", ""))
    if isinstance(backbone, Clip):
        save_tensors(COMMON_THINGS, {"vectors": common_things(backbone, bundled=False).half()})
        phrases = phrases_of(demo)
        vectors = class_vectors(phrases, backbone.read_texts).half()
        save_tensors(
            DEMO_TEXT, {"vectors": vectors}, keys=[key_of(backbone.text_identity, each) for each in phrases]
        )


def rebuild_looks(demo: Dataset) -> None:
    features = looks.Looks().features(demo).half()
    save_tensors(DEMO_DIR / "looks.features.safetensors", {"features": features}, size=looks.SIZE)


def rebuild_styles(demo: Dataset) -> None:
    """They are found into the cache, and the newest fit there is theirs."""
    DEMO_STYLES.unlink(missing_ok=True)
    found_styles(demo)
    shutil.copy(max((cache_dir() / "fits").iterdir(), key=os.path.getmtime), DEMO_STYLES)


def main() -> None:
    if sys.argv[1:] == ["--keys"]:
        write_keys(with_senses(load_demo()), DEMO_DIR)
        return
    nouns = read_database(Path(sys.argv[1] if len(sys.argv) > 1 else "/usr/share/wordnet"))
    with replacing(NOUNS_FILE) as path:
        nouns.to_parquet(path, compression="zstd", compression_level=19, index=False)
    demo = with_senses(load_demo())
    (BUNDLED / "CREDITS.md").write_text(credits_page(demo), encoding="utf-8")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.setdefault("FSLVIZ_HOME", scratch)  # An empty cache, unless the caller names one.
        write_keys(demo, Path(scratch))
        for name in BUNDLED_STAGES:
            rebuild_model(demo, name, Path(scratch))
        rebuild_looks(demo)
        rebuild_styles(demo)
        backgrounds.bundle(demo)
        names.bundle(demo)
    write_keys(demo, DEMO_DIR)


if __name__ == "__main__":
    main()
