"""Find why a query is wrong. A cause holds if the query becomes right when that cause is removed."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fslviz.analysis.interventions import Interventions
from fslviz.data.episodes.episode import Episode
from fslviz.errors import FslvizError, require_kind
from fslviz.methods.gpn import GPN
from fslviz.workspace import AnyMethod, BoundMethod, Workspace, require_workspace

DOMAIN, UNLUCKY, KNOWLEDGE = "domain mismatch", "unlucky support", "misleading knowledge"
INHERITED, OVERLAP, UNEXPLAINED = "inherited mistake", "overlap or odd image", "unexplained"
COLLAPSE, ATTRACTING = "collapse", "attracting class"
MISLED, FEW, UNTESTED = "misleading queries", "too few examples", "needs a rerun"
POOLING = "wrong part of the picture"
MEANINGS = {
    ATTRACTING: "One class has a short prototype, which draws too many queries. At equal lengths the query is right.",
    COLLAPSE: "One class took most of the queries. With each class held to its true share, the query is right.",
    DOMAIN: "The support is from another domain than the query. With examples of its own domain, the query is right.",
    UNLUCKY: "The examples were untypical. With others from the same domains, the query is usually right.",
    KNOWLEDGE: "The class's name suggests other pictures. Without that knowledge, the query is right.",
    INHERITED: "GML built on an earlier mistake of its own. If that label is corrected, the query is right.",
    MISLED: "The other queries pulled it away. Classified alone, by the nearest support mean, the query is right.",
    FEW: "Other examples seldom help. With class means taken over many more images, the query is right.",
    POOLING: "The features describe another part of the picture. With another pooling, the query is right.",
    OVERLAP: "The query is wrong even with class means taken over all the images, or over all those of its domain.",
    UNEXPLAINED: "None of the changes that were tried makes the query right.",
    UNTESTED: "The predictions came from elsewhere, so the causes that need the method to run again cannot be tested.",
}
HOW_FOUND = (
    "To find a cause, fslviz changes one thing, runs the episode again, and checks against the true label whether "
    "the query is now right. Where several causes hold, a fixed order decides which is the chief one."
)
CAUSES = tuple(cause for cause in MEANINGS if cause != UNTESTED)


def causes_of(method: BoundMethod) -> list[str]:
    return list(CAUSES) if method.can_rerun else [OVERLAP, UNTESTED]


@dataclass(frozen=True)
class Cause:
    name: str
    sentence: str


@dataclass(frozen=True)
class Failure:
    query: int  # its position in the episode
    truth: int
    label: int
    margin: float  # the probability of the label given, less that of the true class; NaN if unknown
    causes: list[Cause]  # the chief one first; never empty


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """Every wrong query of one episode, with its causes. It uses the true labels throughout.

    Attributes:
        workspace: With the features that the method ran on.
        episode: The episode.
        failures: Each with its `query` (a position), `truth`, `label`, `margin` and `causes`.
        summary: One sentence on the whole episode.
        coverage: A sentence on the tests that were left out because the episode is large. It is empty if none was.
    """

    workspace: Workspace
    episode: Episode
    failures: list[Failure]
    summary: str
    coverage: str = ""
    by: BoundMethod | None = None  # the method, from which figures make heat maps

    def counts(self) -> Counter[str]:
        """Queries by their chief cause."""
        return Counter(failure.causes[0].name for failure in self.failures)

    def table(self) -> pd.DataFrame:
        """A row for each wrong query: `file, domain, truth, label, margin, cause, other_causes, evidence`."""
        dataset, episode = self.workspace.dataset, self.episode
        rows = [
            [
                dataset.images["name"].iloc[episode.query[f.query]],
                dataset.domain_names.iloc[episode.query[f.query]],
                *(dataset.labels[episode.classes[way]] for way in (f.truth, f.label)),
                round(f.margin, 4),
                f.causes[0].name,
                "; ".join(cause.name for cause in f.causes[1:]),
                " ".join(cause.sentence for cause in f.causes),
            ]
            for f in self.failures
        ]
        return pd.DataFrame(
            rows, columns=["file", "domain", "truth", "label", "margin", "cause", "other_causes", "evidence"]
        )

    def _repr_html_(self) -> str:
        return self.table().drop(columns="evidence")._repr_html_()

    def __repr__(self) -> str:
        return f"Explanation({len(self.failures)} wrong: {dict(self.counts().most_common())}) {self.coverage}".strip()


def explain(
    workspace: Workspace,
    episode: Episode,
    method: AnyMethod = "protonet",
    forced: dict[int, int] | None = None,
    **options: Any,
) -> Explanation:
    """Find why each wrong query of an episode is wrong, by changing one thing at a time and running again.

    Args:
        workspace: From `open`.
        episode: With known true labels.
        method: As for `Workspace.method`. For `Answers`, only the causes that need no rerun are tested.
        forced: Labels that GML must give, by query position: a way to plant a mistake.
        **options: Of the method.

    Returns:
        An `Explanation`, which `failure_cards` draws.

    Example:
        >>> raw = fslviz.open("demo", space="raw")
        >>> why = fslviz.explain(raw, raw.episode(0), "protonet")
        >>> why.counts().most_common(1)[0][0]
        'domain mismatch'
    """
    require_workspace(workspace)
    workspace.require_own([episode])
    if not episode.labelled:
        raise FslvizError("Failures can be explained only where the queries' true classes are known.")
    require_kind(forced, dict | None, "forced labels as a dict by query position")
    bound = workspace.method(method, **options)
    return explanation_of(bound, episode, forced or {})


def explanation_of(
    bound: BoundMethod, episode: Episode, forced: dict[int, int], by_class: bool = True
) -> Explanation:
    episode.require_no_outsiders()
    trials, failures = Interventions(bound, episode, forced, by_class), []
    for query in trials.wrong:
        label, truth = int(trials.labels[query]), int(episode.query_labels[query])
        margin = float(trials.probabilities[query, label] - trials.probabilities[query, truth])
        failures.append(
            Failure(query, truth, label, margin, (_causes if bound.can_rerun else _untested)(trials, query))
        )
    coverage = trials.coverage() if bound.can_rerun else ""
    return Explanation(
        bound.workspace, episode, failures, _summary(trials, failures, bound.can_rerun), coverage, bound
    )


def _summary(trials: Interventions, failures: list[Failure], can_rerun: bool) -> str:
    total = len(trials.labels)
    if not failures:
        return f"All {total} queries are right."
    wrong = f"{len(failures)} of {total} queries {'is' if len(failures) == 1 else 'are'} wrong"
    if not can_rerun:
        return f"{wrong}. {MEANINGS[UNTESTED]}"
    cause, count = Counter(failure.causes[0].name for failure in failures).most_common(1)[0]
    if fault := trials.attraction or trials.collapse:
        left = int((fault.labels != trials.episode.query_labels).sum())
        takes = f"“{_title(trials, fault.way)}” takes {fault.taken} queries, where it should have {fault.own}"
        rest = f"{left} would be wrong"
        if fault is trials.attraction:
            short = f"Its prototype is {1 - fault.length:.0%} shorter than the others"
            return f"{wrong}. {takes}. {short}, and at equal lengths {rest}."
        return f"{wrong}. {takes}. With each class held to its true share, {rest}."
    return f"{wrong}. The most common cause is “{cause}”, which is the chief one for {count} of them."


def _causes(trials: Interventions, query: int) -> list[Cause]:
    """Knowledge, the episode's own faults and earlier labels come first: mending them keeps the support as it is.

    But an inherited mistake yields to the support if a redraw mends the earlier label too.
    """
    found, truths = [], trials.episode.query_labels
    if probability := trials.without_knowledge[query]:
        undone = "With λ = 1" if isinstance(trials.method, GPN) else "Without knowledge"
        found.append(Cause(KNOWLEDGE, f"{undone} it is right, at {probability:.0%}."))
    found += _episode_causes(trials, query)
    by_support = _support_causes(trials, query)
    mending = (culprit for culprit, right in trials.once_corrected.items() if right[query])
    culprit = next((c for c in mending if trials.order.index(c) < trials.order.index(query)), None)
    if culprit is None:
        found += by_support
    else:
        mistake = f"took “{_title(trials, truths[culprit])}” for “{_title(trials, trials.labels[culprit])}”"
        step = trials.order.index(culprit) + 1
        inherited = Cause(
            INHERITED, f"At step {step}, GML {mistake}. If that label is corrected, this query is right."
        )
        found += [*by_support, inherited] if _support_causes(trials, culprit) else [inherited, *by_support]
    if trials.judged_alone[query]:
        found.append(Cause(MISLED, "Classified alone, by the nearest support mean, it is right."))
    found += _centroid_causes(trials, query) if not by_support else []
    overlap = _overlap(trials, query)
    found += (_other_pooling(trials, query) if overlap or not found else []) or overlap
    rarely = f"With new support it is right in only {trials.in_own_domains.text(query)} tries"
    return found or [Cause(UNEXPLAINED, f"{rarely}, and no other test finds a cause.")]


def _episode_causes(trials: Interventions, query: int) -> list[Cause]:
    found, truths = [], trials.episode.query_labels
    if (fault := trials.attraction) and fault.mends(query, trials.labels, truths):
        short = f"The prototype of “{_title(trials, fault.way)}” is {1 - fault.length:.0%} shorter than the others."
        found.append(Cause(ATTRACTING, f"{short} At equal lengths it is right."))
    if (fault := trials.collapse) and fault.mends(query, trials.labels, truths):
        takes = f"“{_title(trials, fault.way)}” takes {fault.taken} of {len(truths)} queries."
        found.append(Cause(COLLAPSE, f"{takes} With each class held to its true share it is right."))
    return found


def _centroid_causes(trials: Interventions, query: int) -> list[Cause]:
    """Find the cause where no redraw of so few examples is enough, by taking class means over many images."""
    dataset, truth = trials.workspace.dataset, trials.episode.query_labels[query]
    means = "With class means over all the images"
    if trials.to_centres_of_support_domains[query].argmin() == truth:
        where = " of the support's domains" if len(dataset.domains) > 1 else ""
        return [Cause(FEW, f"{means}{where}, it is right.")]
    not_enough = "Those of the support's domains are not enough."
    if trials.to_centres_of_own_domain[query].argmin() == truth:
        cause = DOMAIN if _has_foreign_support(trials, query) else FEW
        return [
            Cause(
                cause, f"{means} of its own domain, {_domain_title(trials, query)}, it is right. {not_enough}"
            )
        ]
    # Matching the query's domain does not help here, so the domain is not the cause.
    if trials.to_centres[query].argmin() == truth:
        return [Cause(FEW, f"{means} of all domains, it is right. {not_enough}")]
    return []


def _has_foreign_support(trials: Interventions, query: int) -> bool:
    """Return whether the query's true class, or the class that it was given, has support from another domain."""
    domain_of, episode = trials.workspace.dataset.domain_of, trials.episode
    confused = np.isin(episode.support_labels, [episode.query_labels[query], trials.labels[query]])
    return bool((domain_of[episode.support[confused]] != domain_of[episode.query[query]]).any())


def _other_pooling(trials: Interventions, query: int) -> list[Cause]:
    for name, right in trials.with_other_poolings.items():
        if right[query]:
            return [
                Cause(
                    POOLING,
                    f"With the “{name}” pooling it is right, as are {right.sum()} of all {len(right)} queries.",
                )
            ]
    return []


def _untested(trials: Interventions, query: int) -> list[Cause]:
    features = " + ".join(map(trials.workspace.title_of, trials.workspace.backbones))
    overlap = [
        Cause(OVERLAP, f"{cause.sentence} That is measured on the features of {features}.")
        for cause in _overlap(trials, query)
    ]
    return [*overlap, Cause(UNTESTED, MEANINGS[UNTESTED])]


def _overlap(trials: Interventions, query: int) -> list[Cause]:
    distances, truth = trials.to_centres[query], trials.episode.query_labels[query]
    if truth in (distances.argmin(), trials.to_centres_of_own_domain[query].argmin()):
        return []
    nearer = f"nearer to “{_title(trials, distances.argmin())}” than to its own class"
    gap = f"by a distance of {distances[truth] - distances.min():.2g}"
    return [Cause(OVERLAP, f"Even with class means over all the images, it is {nearer}, {gap}.")]


def _support_causes(trials: Interventions, query: int) -> list[Cause]:
    dataset, episode, own = trials.workspace.dataset, trials.episode, trials.in_own_domains
    ways, domain = (
        [int(episode.query_labels[query]), int(trials.labels[query])],
        dataset.domain_of[episode.query[query]],
    )
    found = []
    if domain in trials.domains and _has_foreign_support(trials, query):
        # A draw from the query's domain is a redraw too, so it must do better than one, and by more than
        # chance: two shares of n tries differ by 1/√n in the same direction less than one time in ten.
        moved = trials.in_domain(domain)
        if moved.mends(query) and moved.share(query) - own.share(query) >= moved.tried[query] ** -0.5:
            sentence = (
                f"With new support from its own domain, {_domain_title(trials, query)}, it is right in "
                f"{moved.text(query)} tries. With new support from the same domains as now, it is right in "
                f"{own.text(query)}."
            )
            found.append(Cause(DOMAIN, sentence))
    if own.mends(query):
        sentence = f"With new support from the same domains as now, it is right in {own.text(query)} tries."
        alone = {way: trials.with_class_redrawn(way) for way in ways if way in trials.ways}
        way = max(alone, key=lambda way: alone[way].share(query), default=None)
        if way is not None and alone[way].mends(query):
            sentence += f" With new support for “{_title(trials, way)}” alone, it is right in {alone[way].text(query)}."
        found.append(Cause(UNLUCKY, sentence))
    return found


def _title(trials: Interventions, way: int) -> str:
    return trials.workspace.dataset.titles[trials.episode.classes[way]]


def _domain_title(trials: Interventions, query: int) -> str:
    dataset = trials.workspace.dataset
    return dataset.domain_title(dataset.domains[dataset.domain_of[trials.episode.query[query]]])
