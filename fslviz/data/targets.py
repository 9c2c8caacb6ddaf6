"""The GPN paper's settings: one domain is the target, and training sees more or less of it."""

from dataclasses import replace

import numpy as np

from fslviz.data.dataset import FEWEST_TO_TRAIN, SPLITS, Dataset
from fslviz.data.names import name_key, some
from fslviz.errors import FslvizError, require_choice
from fslviz.storage import key_of

SETTINGS = ("tgt", "src+tgt", "fulltgt")
DEFAULT_SETTING = "src+tgt"
OFFICE_HOME_TARGETS = {"easy-office-home": "Product", "hard-office-home": "Clipart"}
_OFFICE_HOME_SPLITS = [38, 12, 15]
_SHARE_IN_TARGET = 12 / 38  # the share of the train classes that keep their target images


def with_target(dataset: Dataset, target: str | None, setting: str | None = None) -> Dataset:
    """Return the data set with `target` as the target domain, under one of the GPN paper's settings.

    Val and test classes keep only their target images. Under `tgt`, a few train classes keep their target images.
    `src+tgt` adds all train images of the other domains. Under `fulltgt`, all train classes keep their target images.
    """
    if target is None:
        if setting is not None:
            raise FslvizError(f"A setting needs a --target: one of {', '.join(dataset.domains)}.")
        return dataset
    setting = (setting or DEFAULT_SETTING).strip().lower()
    require_choice("setting", setting, SETTINGS)
    domain = _domain(dataset, target)
    in_target = dataset.domain_of == dataset.domains.index(domain)
    usable = np.array([len(dataset.pool(class_id, domain)) > 1 for class_id in range(len(dataset.labels))])
    train = dataset.classes_in("train")
    # By a hash of the name, so that every setting and machine picks the same few.
    few = sorted(train[usable[train]], key=lambda class_id: key_of("tgt", name_key(dataset.labels[class_id])))
    few = few[: max(FEWEST_TO_TRAIN["train"], round(_SHARE_IN_TARGET * len(train)))]
    is_train = np.isin(dataset.class_of, train)
    training = in_target & (is_train if setting == "fulltgt" else np.isin(dataset.class_of, few))
    if setting == "src+tgt":
        training |= is_train & ~in_target
    chosen = (training | (in_target & ~is_train)) & dataset.drawable
    sizes = np.bincount(dataset.class_of[chosen], minlength=len(dataset.labels))
    kept = dataset.only(np.flatnonzero(chosen & (sizes > 1)[dataset.class_of]))
    notes = [
        f"Setting {setting} with the target {domain}: {len(train if setting == 'fulltgt' else few)} train "
        "classes have images from it, and val and test classes have no others."
    ]
    if lost := [dataset.labels[c] for c in np.flatnonzero(~usable) if dataset.labels[c] not in kept.labels]:
        notes.append(f"Left out, with fewer than two images in {domain}: {some(lost)}.")
    report = replace(dataset.report, notes=[*dataset.report.notes, *notes])
    return replace(kept, report=report, setting=setting, target=domain)


def _domain(dataset: Dataset, target: str) -> str:
    if len(dataset.domains) < 2:
        raise FslvizError(
            f"A target needs two or more domains, and {dataset.name} has one. --synthetic adds some."
        )
    named = OFFICE_HOME_TARGETS.get(target.strip().lower())
    counts = [len(dataset.classes_in(split)) for split in SPLITS]
    if named and counts != _OFFICE_HOME_SPLITS:
        raise FslvizError(
            f"{target} is Office-Home with 38 train, 12 val and 15 test classes, "
            f"and {dataset.name} has {counts[0]}, {counts[1]} and {counts[2]}."
        )
    spellings = {name_key(domain).replace(" ", ""): domain for domain in dataset.domains}
    domain = spellings.get(name_key(named or target).replace(" ", ""), named or target)
    require_choice("domain", domain, dataset.domains)
    return domain
