"""CLIP as a backbone, class names as knowledge, and how far GPN believes them."""

import json
from dataclasses import replace

import numpy as np
import open_clip
import pytest
import torch
from torch.nn.functional import normalize

import fslviz
from fslviz.errors import FslvizError
from fslviz.features import hub
from fslviz.features.downloads import default_backbones, download_notice
from fslviz.features.embedding import embed_rows, framed
from fslviz.features.sources import clip, find_source
from fslviz.knowledge.wording import class_vectors, phrases_of
from fslviz.methods.gpn import auto_lam
from fslviz.tensor_files import load_tensors
from fslviz.training.quick.text import DEMO_TEXT
from fslviz.workspace import sense_edits
from tests.support import write_pictures


@pytest.fixture(scope="module")
def few(tmp_path_factory, demo):
    """The demo's val classes, with nothing to train on."""
    table = tmp_path_factory.mktemp("few") / "classes.csv"
    demo.dataset.classes.query("split == 'val'")[["label", "synset"]].assign(split="test").to_csv(
        table, index=False
    )
    return fslviz.open("demo", "dinov2,clip", classes=table)


def task_of(workspace, episodes=100, **settings):
    drawn = list(workspace.episodes(episodes, **settings))
    return workspace.task(drawn, knowledge=True), torch.tensor(np.stack([e.query_labels for e in drawn]))


def test_features_and_text_are_open_clips_own(demo, hub):
    source, rows = demo.providers["clip"].source, [0, 2000, 4000]
    model, _, transform = open_clip.create_model_and_transforms(f"hf-hub:{clip.PRESET_REPO}")
    phrases = phrases_of(demo.dataset)[:2]
    with torch.no_grad():
        expected = model.eval().encode_image(
            torch.stack([transform(demo.dataset.picture(r, 224)) for r in rows])
        )
        texts = [model.encode_text(open_clip.tokenize(list(each)), normalize=True) for each in phrases]
    names = normalize(
        torch.stack([torch.tensor([*p.values()]) @ t for p, t in zip(phrases, texts, strict=True)])
    )
    fresh = embed_rows(source, framed(demo.dataset, source.size, source.steps), rows)
    for ours in (fresh, demo.providers["clip"].given()[rows]):
        assert torch.cosine_similarity(ours, expected).min() > 0.995
    torch.testing.assert_close(class_vectors(phrases, source.read_texts), names, atol=1e-4, rtol=0)
    torch.testing.assert_close(load_tensors(DEMO_TEXT)[0]["vectors"][:2].float(), names, atol=1e-3, rtol=0)


def test_the_demo_needs_no_download_for_text_or_styles(demo, monkeypatch):
    monkeypatch.setattr(clip, "hub_file", lambda *_: pytest.fail("a download"))
    monkeypatch.setattr("fslviz.features.sources.timm_models.hub_file", lambda *_: pytest.fail("a download"))
    view = fslviz.open("demo", "dinov2,clip", "aligned")
    assert view.download_notice() is None and demo.backbones == ("resnet18", "dinov2")
    assert fslviz.evaluate(view, "gpn+gml", 20).accuracies.mean().item() > 90


def test_own_pictures_get_clip_and_are_told_the_download_first(tmp_path, monkeypatch):
    write_pictures(tmp_path, *(f"{label}/{n}.png" for label in ("cat", "bus") for n in range(3)))
    assert fslviz.open(tmp_path, classes=None).backbones == ("dinov2", "clip")
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: None)
    assert "DINOv2-S (88 MB) and CLIP (605 MB)" in download_notice(default_backbones())
    assert hub.download_size("some/other", "model.safetensors") == "size unknown"


@pytest.mark.parametrize(
    "settings", [{}, {"support_domain": "sketch", "query_domain": "clipart", "queries": 8}, {"shot": 5}]
)
def test_gpn_keeps_up_with_the_better_of_names_and_examples(few, settings):
    task, truth = task_of(few, **settings)
    wrong = replace(task, knowledge=(task.knowledge[0], task.knowledge[1].roll(1, dims=1)))
    assert auto_lam(task).median() < 0.5 and auto_lam(wrong).median() > 0.9
    for each in (task, wrong):
        gpn, *others = (
            (fslviz.find_method(n)(each).labels == truth).float().mean()
            for n in ("gpn", "zero-shot", "protonet")
        )
        assert gpn > max(others) - 0.015


def test_untouched_features_of_another_size_do_not_drown_the_names(few):
    scores = fslviz.evaluate(few.using(space="given"), "gpn,zero-shot", 100).accuracies.mean()
    assert scores["gpn"] > scores["zero-shot"] - 3


def test_wrong_names_do_not_mislead_gml(few):
    task, truth = task_of(few.using(space="aligned"), 40)
    wrong = replace(task, knowledge=(task.knowledge[0], task.knowledge[1].roll(1, dims=1)))
    misled, alone = (
        (fslviz.find_method(n)(wrong).labels == truth).float().mean() for n in ("gpn+gml", "gml")
    )
    assert misled > alone - 0.01


def test_at_lam_zero_gpn_is_zero_shot_and_at_one_protonet(few):
    task, _ = task_of(few, 5)
    assert task.from_text.tolist() == [[False, True]] * 5 and not task.knowledge[0].any()
    for lam, other in ((0, "zero-shot"), (1, "protonet")):
        assert torch.equal(
            fslviz.find_method("gpn", lam=lam)(task).labels, fslviz.find_method(other)(task).labels
        )
    with pytest.raises(FslvizError, match="or auto"):
        fslviz.find_method("gpn", lam="best")


def test_a_class_can_be_reworded_and_a_meaningless_name_has_no_knowledge(demo, hub, tmp_path):
    for place, label in enumerate(("cat", "bus")):
        for n, row in enumerate(demo.dataset.pool(demo.dataset.labels.index(label), "clipart")[:5]):
            (tmp_path / "data" / f"class_{place}").mkdir(parents=True, exist_ok=True)
            demo.dataset.picture(row, 128).save(tmp_path / "data" / f"class_{place}" / f"{n}.png")

    def run(method, **options):
        workspace = fslviz.open(tmp_path / "data", "clip", **options)
        return workspace.run(method, workspace.episode(way=2, queries=4))

    assert np.allclose(run("zero-shot").probabilities, 0.5)
    assert np.allclose(run("gpn").probabilities, run("protonet").probabilities, atol=1e-5)
    (tmp_path / "table.csv").write_text("Label;Wording\nclass_0;bus\nclass_1;a cat\n")
    assert run("zero-shot", classes=tmp_path / "table.csv").accuracy == 0
    edits = sense_edits(tmp_path / "data")
    edits.reword("class_0", "cat")
    edits.reword("class_1", " school  bus ")
    edits.set("class_0", "cat.n.01", "")
    assert json.loads(edits.path.read_text())["wordings"] == {"class_0": "cat", "class_1": "school bus"}
    assert run("zero-shot").accuracy == 100


def test_a_chosen_sense_is_read_out(demo):
    classes = demo.dataset.classes.assign(title="mouse", synset="n03793489", sense_from="you")
    phrases = phrases_of(replace(demo.dataset, classes=classes))[0]
    assert phrases["a photo of a mouse, a type of electronic device"] > phrases["a photo of a mouse"]


@pytest.mark.parametrize("name", ["ViT-B-32/openai", "vit-b-32:openai", f"hf-hub:{clip.PRESET_REPO}"])
def test_open_clips_names_are_understood(demo, name):
    assert find_source(demo.dataset, name).source == clip.PRESET_REPO


def test_a_folder_of_open_clip_weights_loads_whole_or_not_at_all(demo, tmp_path):
    from safetensors.torch import save_file

    config = {
        "embed_dim": 16,
        "vision_cfg": {"image_size": 32, "layers": 1, "width": 64, "patch_size": 16},
        "text_cfg": {"context_length": 77, "vocab_size": 49408, "width": 16, "heads": 2, "layers": 1},
    }
    weights = open_clip.CLIP(**config).state_dict()
    (tmp_path / clip.CONFIG).write_text(json.dumps({"model_cfg": config}))
    save_file(weights, tmp_path / clip.WEIGHTS)
    source = find_source(demo.dataset, str(tmp_path))
    assert source.read_texts(["a cat", "a long text about a bus"]).shape == (2, 16)
    assert source.network()(torch.zeros(1, 32, 32, 3, dtype=torch.uint8)).shape == (1, 16)
    save_file({key: each for key, each in weights.items() if key != "visual.proj"}, tmp_path / clip.WEIGHTS)
    with pytest.raises(FslvizError, match=r"cannot load .* whole"):
        find_source(demo.dataset, str(tmp_path)).network()


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("coca_ViT-B-32", "is a captioning model"),
        ("coca_ViT-L-14/laion2b_s13b_b90k", "is a captioning model"),
        ("ViTamin-S", "as pytorch_model.bin"),
    ],
)
def test_a_model_that_cannot_be_used_is_refused_before_any_download(demo, monkeypatch, name, reason):
    monkeypatch.setattr(clip, "hub_file", lambda *_: pytest.fail("a download"))
    with pytest.raises(FslvizError, match=reason):
        find_source(demo.dataset, name)


def test_a_captioning_model_is_known_by_its_configuration(demo, tmp_path):
    (tmp_path / clip.CONFIG).write_text(
        json.dumps({"model_cfg": open_clip.get_model_config("coca_ViT-B-32")})
    )
    with pytest.raises(FslvizError, match="is a captioning model"):
        find_source(demo.dataset, str(tmp_path))


def test_a_tokenizer_and_text_tower_from_transformers_come_through_hub_file(tmp_path, monkeypatch):
    from safetensors.torch import save_file
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import BertConfig, PreTrainedTokenizerFast

    served, fetched = tmp_path / "served", tmp_path / "fetched"
    words = Tokenizer(models.WordLevel({"<pad>": 0, "<unk>": 1, "a": 2, "cat": 3, "bus": 4}, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>").save_pretrained(served / "some/clip")
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    BertConfig(vocab_size=5, **sizes).save_pretrained(served / "some/bert")
    text = {"hf_tokenizer_name": "some/bert", "hf_pooler_type": "mean_pooler", "hf_model_pretrained": False}
    config = {"embed_dim": 16, "vision_cfg": {"image_size": 32, "layers": 1, "width": 64, "patch_size": 16}}
    model = open_clip.CustomTextCLIP(**config, text_cfg=text | {"hf_model_name": str(served / "some/bert")})
    save_file(model.state_dict(), served / "some/clip" / clip.WEIGHTS)
    config["text_cfg"] = text | {"hf_model_name": "some/bert"}
    (served / "some/clip" / clip.CONFIG).write_text(json.dumps({"model_cfg": config}))

    def fetch(repo, filename, way_out):
        (fetched / repo).mkdir(parents=True, exist_ok=True)
        if not (fetched / repo / filename).exists():
            (served / repo / filename).rename(fetched / repo / filename)
        return fetched / repo / filename

    monkeypatch.setattr(clip, "hub_file", fetch)
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("a request"))
    tokens = torch.nn.functional.pad(torch.tensor([[2, 3], [2, 4]]), (0, 75))
    vectors = clip.Clip("mine", "some/clip").read_texts(["a cat", "a bus"])
    torch.testing.assert_close(vectors, model.eval().encode_text(tokens, normalize=True))


def test_a_saved_model_on_clip_keeps_its_text_knowledge(demo, tmp_path):
    view = demo.using("clip")
    fslviz.train(view, "quick", out=tmp_path / "model")
    loaded = fslviz.open("demo", model=tmp_path / "model")
    assert loaded.reads_text and not any("GCN" in note for note in loaded.notes())
    np.testing.assert_allclose(
        *(each.run("gpn", each.episode()).probabilities for each in (loaded, view)), atol=1e-3
    )
