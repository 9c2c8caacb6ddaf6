"""The kinds of factor, by their names in a trace. Figures, lessons and the app's options all read this table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FactorKind:
    title: str
    about: str
    switch: str = ""  # the label of the option that sets this kind's strength, if it has one
    to_class: bool = False  # whether the factor ties an image to each class by a distance


KINDS = {
    "ccd": FactorKind(
        "Support centroid",
        "A CCD factor: how close the image is to the mean of each class's support.",
        "Support centroid",
        to_class=True,
    ),
    "knn": FactorKind(
        "Labelled neighbours",
        "KNN factors: each labelled neighbour adds its weight to its own class.",
        "Neighbours",
    ),
    "soft knn": FactorKind(
        "Other neighbours", "KNN factors: each unlabelled neighbour splits its weight by its probabilities."
    ),
    "following": FactorKind(
        "Moving centroid",
        "A CCD factor: how close the image is to all that each class holds so far.",
        "Moving centroid",
        to_class=True,
    ),
    "knowledge": FactorKind(
        "Knowledge",
        "A CCD factor: how close the image is to where knowledge of its name expects each class.",
        "Knowledge",
        to_class=True,
    ),
    "shares": FactorKind(
        "Class shares",
        "If the classes look even, what keeps them so. Otherwise a slight lean by their sizes so far.",
        "Class shares",
    ),
}
FACTORS = tuple(name for name, kind in KINDS.items() if kind.switch)
