"""Many domains, of which the last is planted as the odd one."""

import numpy as np
import pytest

import fslviz
from fslviz.analysis import shift
from fslviz.analysis.tables import grid
from fslviz.analysis.tables.domain_matrix import MOST_DOMAINS, bounded_domain_matrix
from fslviz.figures.grids import measures_grid
from fslviz.figures.style import domain_styles

PROTONET = fslviz.find_method("protonet")


@pytest.fixture
def planted(tmp_path):
    def workspace(domains, count=lambda label, domain: 16, classes=6):
        """In the last domain the classes are faint, and all images are moved aside."""
        rng = np.random.default_rng(0)
        rows = [(c, d) for c in range(classes) for d in range(domains) for _ in range(count(c, d))]
        labels, places = np.transpose(rows)
        odd = (places == domains - 1)[:, None]
        features = np.eye(16)[labels] * np.where(odd, 0.2, 1) + odd * np.eye(16)[15]
        features += rng.normal(0, 0.1, features.shape)
        np.savez(tmp_path / "f.npz", features=features, labels=labels, domains=[f"d{d:02}" for d in places])
        return fslviz.open(tmp_path / "f.npz")

    return workspace


def lead(workspace, matrix):
    return fslviz.domain_grid(workspace.dataset, matrix, "protonet").data["lead"]


def test_the_twelfth_domain_is_in_the_matrix_the_measures_and_the_report(planted):
    workspace = planted(12)
    matrix = fslviz.domain_matrix(workspace, "protonet", 3).set_index(["support", "query"])
    alone = fslviz.evaluate(workspace, "protonet", 3, support_domain="d09", query_domain="d11").accuracies
    assert matrix["accuracy"].count() == 144 and "d11" in matrix["accuracy"].idxmin()
    assert matrix.loc[("d09", "d11"), "accuracy"] == pytest.approx(alone["protonet"].mean())
    measures = fslviz.shift_measures(workspace)
    distances = measures.filter(like="MMD").iloc[0]
    assert len(distances) == 66 and all("d11" in name for name in distances.nlargest(11).index)
    drawn = measures_grid(measures).data
    assert "Of 66 pairs" in drawn["lead"] and all("d11" in name for name, _ in drawn["columns"][3:])
    support, query = matrix["accuracy"].idxmin()
    page = fslviz.report(fslviz.diagnose(workspace, "protonet", 3))
    assert f"The worst pair is {support} \\u2192 {query}" in page and "the most that all can give" not in page


def test_of_very_many_domains_the_hardest_are_measured_in_bounded_time(planted, monkeypatch):
    workspace, run = planted(45, lambda label, domain: 3), []
    monkeypatch.setattr(
        grid,
        "evaluate",
        lambda *given, **rest: run.append(len(given[2])) or fslviz.evaluate(*given, **rest),
    )
    matrix = bounded_domain_matrix(workspace, workspace.method(PROTONET), 70, queries=2)
    assert len(run) == MOST_DOMAINS**2 and sum(run) <= 64 * 70
    said = lead(workspace, matrix)
    assert "Of 45 domains, these are the 20" in said and "d44" in said.partition("worst pair of the 400")[2]
    assert len({(style["path"], style["colour"]) for style in domain_styles(workspace.dataset)}) == 45
    monkeypatch.setattr(shift, "MOST_PAIRS", 10)
    measures = fslviz.shift_measures(workspace)
    assert (
        len(measures.filter(like="d44").columns) == 10
        and "Of 990 pairs" in measures_grid(measures).data["lead"]
    )


def test_a_small_domain_does_not_drop_out_of_the_sample(planted, monkeypatch):
    monkeypatch.setattr(shift, "MOST_IMAGES", 20)
    workspace = planted(3, lambda label, domain: 100 if domain < 2 else 1)
    assert fslviz.shift_measures(workspace).filter(like="MMD").iloc[0].idxmax().endswith("d02")


def test_a_class_that_is_thin_in_one_domain_cuts_only_those_cells(planted):
    workspace = planted(3, lambda label, domain: 2 if (label, domain) == (0, 1) else 16)
    matrix = fslviz.domain_matrix(workspace, "protonet", 2)
    assert matrix["queries"].tolist() == [15, 2, 15, 15, 1, 15, 15, 2, 15]
    assert "fewer queries (*)" in lead(workspace, matrix) and "the most" not in lead(workspace, matrix)


def test_a_class_that_is_thin_everywhere_is_left_out_and_named(planted):
    workspace = planted(3, lambda label, domain: 16 if label else 2)
    matrix = fslviz.domain_matrix(workspace, "protonet", 2)
    assert set(matrix["queries"]) == {15} and lead(workspace, matrix).endswith("most domains: '0'.")


@pytest.mark.parametrize(("queries", "capped"), [(5, False), (15, True)])
def test_the_most_that_all_can_give_is_said_only_when_it_is(planted, queries, capped):
    workspace = planted(2, lambda label, domain: 10)
    said = lead(workspace, fslviz.domain_matrix(workspace, "protonet", 2, queries=queries))
    assert (f"{min(queries, 9)} queries a class" in said, "the most that all can give" in said) == (
        True,
        capped,
    )


def test_domains_that_share_no_classes_have_no_matrix(planted):
    workspace = planted(24, lambda label, domain: 4 * (domain % 12 == label), classes=12)
    assert lead(workspace, bounded_domain_matrix(workspace, workspace.method(PROTONET), 5)).startswith(
        "Too few images"
    )
