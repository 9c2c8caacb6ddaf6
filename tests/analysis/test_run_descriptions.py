"""Whatever is printed about a run must give that run again."""

import json
import shlex
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fslviz
from fslviz import storage
from fslviz.analysis.tables import grid
from fslviz.app.parts import earlier_run
from fslviz.cli import main
from fslviz.methods import METHODS
from fslviz.workspace.plugins import load_plugin

DOMAINS = st.sampled_from([None, "sketch", ("clipart", "icon")])
SETTINGS = st.fixed_dictionaries(
    {},
    optional={
        "way": st.integers(2, 6),
        "shot": st.integers(1, 3),
        "seed": st.integers(0, 9),
        "split": st.sampled_from(["val", "test"]),
        "support_domain": DOMAINS,
        "query_domain": DOMAINS,
        "imbalance": st.floats(0.5, 5),
        "outsiders": st.sampled_from([0, 3, 0.25]),
    },
)
METHOD = st.one_of(
    st.tuples(st.sampled_from(list(METHODS)), st.just({})),
    st.tuples(st.just("gpn"), st.fixed_dictionaries({"lam": st.floats(0, 1) | st.just("auto")})),
    st.tuples(st.sampled_from(["gml", "gpn+gml"]), st.fixed_dictionaries({"k": st.integers(2, 9)})),
)
FEATURES = st.sampled_from(["resnet18+dinov2", "dinov2+resnet18", "clip", "dinov2+clip"])


def by_python(run, **scope):
    *lines, last = run.python().splitlines()
    exec("\n".join(lines), scope := {"fslviz": fslviz, **scope})
    return eval(last, scope).accuracies.mean().item()


def by_command(run, capsys):
    assert main([*shlex.split(run.command())[1:], "--json"]) == 0
    return json.loads(capsys.readouterr().out)["results"][0]["accuracy"]


def test_any_runs_command_and_python_give_its_number(demo, capsys):
    @settings(max_examples=30)
    @given(METHOD, FEATURES, st.sampled_from(["raw", "adapted", "given"]), SETTINGS, st.integers(0, 2))
    def check(method, features, space, drawn, way_of_naming):
        (name, options), view = method, demo.using(features.split("+"), space)
        bound = [
            lambda: view.method(name, **options),
            lambda: view.method(fslviz.find_method(name, **options)),
            lambda: demo.methods({"mine": demo.method(f"{name}@{features}:{space}", **options)})["mine"],
        ][way_of_naming]()
        episodes = demo.episodes(3, queries=4, **drawn)
        run, accuracy = (
            bound.describe(episodes),
            fslviz.evaluate(demo, bound, episodes).accuracies.mean().item(),
        )
        assert by_python(run) == accuracy and demo.following(run).describe(episodes) == run
        assert (run.command() is None) == ("k" in dict(run.options))
        assert run.command() is None or by_command(run, capsys) == pytest.approx(accuracy, abs=1e-3)

    check()


def test_every_remedy_of_a_method_with_options_keeps_its_promise(demo, capsys):
    found = fslviz.remedies(demo.using(space="raw"), fslviz.find_method("gpn", lam=0.95), episodes=20)
    (adapted,) = (each for each in found if each.run.method == "gpn" and each.name.endswith("space"))
    assert "lam=0.95" in adapted.python and "--lam 0.95" in adapted.command
    assert adapted.comparison.summary().startswith(f"GPN ({adapted.run.space} space) gets")
    for each in found:
        assert by_python(each.run) == pytest.approx(each.accuracy)
        assert by_command(each.run, capsys) == pytest.approx(each.accuracy, abs=1e-3)


def test_a_remedy_on_listed_episodes_prints_the_part_that_measured_it(demo, tmp_path, capsys):
    raw = demo.using("dinov2", "raw")
    raw.episodes(9, queries=3).save(tmp_path / "listed.csv")
    best = fslviz.remedies(raw, "protonet", tmp_path / "listed.csv")[0]
    assert by_python(best.run) == pytest.approx(best.accuracy)
    assert by_command(best.run, capsys) == pytest.approx(best.accuracy, abs=1e-3)


def test_what_only_this_process_has_gets_no_command_and_a_plugin_does(demo, tmp_path, capsys):
    def dot(task):
        return task.queries()[0] @ task.support_means()[0].mT

    episodes, plugin = demo.episodes(3), tmp_path / "mine.py"
    expected = fslviz.evaluate(demo, dot, episodes).accuracies.mean().item()
    unnamed = demo.method(dot).describe(episodes)
    assert unnamed.command() is None and by_python(unnamed, method=dot) == expected
    fslviz.register_method("dot")(dot)
    assert demo.method("dot").describe(episodes).command() is None
    renamed = fslviz.open("demo", {"mine": "dinov2"})
    run = renamed.method("protonet").describe(renamed.episodes(3))
    assert run.command() is None and by_python(run, workspace=renamed) > 50
    plugin.write_text(
        "import fslviz\nfslviz.register_method('dot2')(lambda t: t.queries()[0] @ t.support_means()[0].mT)"
    )
    load_plugin(plugin)
    run = demo.method("dot2").describe(episodes)
    del METHODS["dot2"]
    assert by_command(run, capsys) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("name", ["relationnet", "relationnet@relation:given", "protonet@dinov2:raw", "gml"])
def test_runs_beside_a_model_keep_their_features(tmp_path, demo, capsys, name, trained):
    workspace = fslviz.open("demo", model=trained)
    bound, episodes = workspace.method(name), workspace.episodes(4)
    accuracy = fslviz.evaluate(workspace, bound, episodes).accuracies.mean().item()
    assert by_python(bound.describe(episodes)) == accuracy
    assert by_command(bound.describe(episodes), capsys) == pytest.approx(accuracy, abs=1e-3)


@pytest.fixture(scope="module")
def trained(demo, tmp_path_factory):
    return fslviz.train(
        demo, "relationnet", tmp_path_factory.mktemp("models") / "relation", frozen=True, steps=5
    )


def test_captions_name_the_options_however_they_were_given(demo):
    method = fslviz.find_method("gpn", lam=0.95)
    table = fslviz.sweep(demo, method, 2)
    assert "GPN has λ = 0.95." in table.markdown() and "--lam 0.95" in table.markdown()
    assert "gpn has λ = 0.95." in repr(fslviz.evaluate(demo, method, 2))
    assert demo.run(fslviz.find_method("gpn+gml", k=3), demo.episode()).options == {"k": 3}
    worded = demo.with_classes(wordings={"dog": "puppy"})
    assert "The class “dog” is worded “puppy”." in fslviz.evaluate(worded, "protonet", 2).describe_features()


def test_the_sweep_and_the_matrix_agree_on_a_pair_of_domains(demo):
    table = fslviz.sweep(demo, "protonet", 4, domains="pairs").table().query("query != 'mean'")
    both = table.merge(fslviz.domain_matrix(demo, "protonet", 4), on=["support", "query"])
    assert len(both) == 6 and both["queries_x"].equals(both["queries_y"])
    np.testing.assert_allclose(both["accuracy_x"], both["accuracy_y"], atol=1e-3)


def test_a_sweep_names_the_cells_that_it_drops_or_shortens():
    counts = {("a", 0): 0, ("b", 1): 3}
    rows = [(c, d) for d in "abcde" for c in range(3) for _ in range(counts.get((d, c), 20))]
    labels, domains = zip(*rows, strict=True)
    features = np.random.default_rng(0).normal(size=(len(rows), 8))
    workspace = fslviz.open({"features": features, "labels": labels, "domains": domains})
    text = fslviz.sweep(workspace, "protonet", 2, way=3, domains="leave-one-out").markdown()
    assert "The cell → a (3-way 1-shot) is left out, because class '0' has 0 images in domain 'a'." in text
    assert "→ b (3-way 1-shot) is measured with fewer queries, because class '1' has 3 images" in text


@pytest.mark.parametrize("change", ["nothing", "version", "code", "precision", "constants"])
def test_a_cached_score_ends_with_whatever_it_depends_on(demo, monkeypatch, tmp_path, change):
    method, runs = fslviz.find_method("gml"), []
    monkeypatch.setattr(grid, "evaluate", lambda *given: runs.append(1) or fslviz.evaluate(*given))
    grid.scores_of(demo, {"gml": method}, 2, tmp_path)
    if change == "version":
        monkeypatch.setattr(fslviz, "__version__", "9")
    elif change == "code":
        monkeypatch.setattr(storage, "_code_digest", lambda: "edited")
    elif change == "precision":
        monkeypatch.delenv("FSLVIZ_FLOAT32")
    elif change == "constants":
        method = replace(method, k=3)
    grid.scores_of(demo, {"gml": method}, 2, tmp_path)
    assert len(runs) == (1 if change == "nothing" else 2)


def test_the_run_before_a_change_of_meaning_keeps_the_old_meaning(demo):
    view, drawn = demo.using("dinov2,clip", "raw"), fslviz.EpisodeSettings(queries=3)
    text = earlier_run.as_text(
        view.method("gpn").describe(view.episodes(2, queries=3)), view.dataset, ["dog"]
    )
    edited = view.with_classes({"dog": "frank.n.02"}, {"dog": "sausage"})
    before, _ = earlier_run.from_text(text, edited, drawn, True)
    assert before.workspace.identity == view.identity != edited.identity
    for damaged in (text[:-5], text.replace("clip", "resnet50"), text.replace('"shot":1', '"shot":30')):
        with pytest.raises(fslviz.FslvizError, match="run before the remedy cannot be shown"):
            earlier_run.from_text(damaged, edited, drawn, True)
