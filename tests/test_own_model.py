"""A researcher's own tensors, data sets and modules."""

import copy
import json

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from torch import nn
from torch.utils.data import ConcatDataset, DataLoader, Subset, TensorDataset
from torchvision import transforms
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

import fslviz
from fslviz.cli import main
from fslviz.errors import FslvizError
from tests.support import write_demo_classes

LABELS = ["apple", "bus", "cat", "guitar", "pizza"]
AS_TENSOR = [v2.Resize((24, 24)), v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]
TRANSFORM = v2.Compose([*AS_TENSOR, v2.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])])
SMALL = {"shot": 2, "queries": 4}


class Dropping(nn.Module):
    def forward(self, inputs):
        return nn.functional.dropout(inputs.flatten(1))


def network(seed=0):
    torch.manual_seed(seed)
    return nn.Sequential(
        nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.AdaptiveAvgPool2d(2), nn.Flatten()
    )


@pytest.fixture(scope="module")
def photos(tmp_path_factory, demo):
    return write_demo_classes(tmp_path_factory.mktemp("photos"), demo, LABELS, 8)


@pytest.fixture(scope="module")
def vectors():
    """Far from the origin and of many lengths, so that any centring or normalising shows."""
    generator, labels = torch.Generator().manual_seed(0), torch.arange(120) % 6
    noise = torch.randn(126, 16, generator=generator)
    return (3 + noise[labels] + noise[6:]) * (0.5 + torch.rand(120, 1, generator=generator)), labels


def everything(workspace):
    """The features, in the order of the user's own data."""
    return workspace.vectors(np.argsort(workspace.dataset.images["index"].to_numpy()))


def by_hand(module, data):
    with torch.no_grad():
        return module.eval()(torch.stack([data[index][0] for index in range(len(data))]))


class Rows:
    """As much of a Hugging Face `Dataset` as a user sees."""

    def __init__(self, rows, **features):
        self.rows, self.features = rows, features

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, index):
        return copy.copy(self.rows[index])


class ClassLabel:
    names = LABELS


@pytest.mark.parametrize(
    "form",
    [
        lambda x, y: {"features": x.clone().requires_grad_(), "labels": y},
        lambda x, y: {"features": x.double().numpy(), "labels": y.tolist()},
        lambda x, y: {"features": list(x), "labels": list(y)},
        lambda x, y: {"features": {"v1": x}, "label": pd.Series(y.numpy())},
        lambda x, y: pd.DataFrame(x.numpy()).assign(label=y.numpy()),
        lambda x, y: pd.DataFrame({"embedding": list(x), "label": y.numpy()}, index=range(500, 620)),
        lambda x, y: TensorDataset(x, y),
        lambda x, y: TensorDataset(x[:, None], y),
        lambda x, y: {"features": x[..., None, None], "labels": y},
        lambda x, y: pd.DataFrame({"embedding": list(x[:, None].numpy()), "label": y.numpy()}),
        lambda x, y: Rows([{"embedding": a.tolist(), "label": int(b)} for a, b in zip(x, y, strict=True)]),
    ],
)
def test_features_in_any_form_stay_untouched(vectors, form):
    workspace = fslviz.open(form(*vectors), space="given")
    assert torch.equal(everything(workspace), vectors[0])
    assert workspace.dataset.class_of.tolist() == vectors[1].tolist()


@pytest.mark.parametrize(("shot", "scale"), [(1, 1), (5, 1), (5, 1e-12), (5, 1e12)])
def test_protonet_on_given_features_is_easyfsl_s_query_by_query(vectors, easyfsl, shot, scale):
    features, labels = vectors
    workspace, peer = (
        fslviz.open({"features": scale * features, "labels": labels}, space="given"),
        easyfsl.PrototypicalNetworks(),
    )
    differs = False
    for episode in workspace.episodes(30, shot=shot):
        peer.process_support_set(features[episode.support], torch.tensor(episode.support_labels))
        theirs = peer(features[episode.query]).argmax(1).tolist()
        assert workspace.run("protonet", episode).labels.tolist() == theirs
        differs |= workspace.run("protonet@:raw", episode).labels.tolist() != theirs
    assert differs


def test_every_method_runs_on_given_features(demo):
    given = demo.using("dinov2", "given")
    accuracies = fslviz.evaluate(
        given, "all", 6, shot=5, queries=5, support_domain="icon", query_domain="icon"
    ).accuracies
    assert accuracies.mean().drop("zero-shot").min() > 70 and accuracies["zero-shot"].mean() > 35
    episode = given.episode()
    assert given.run("gpn", episode, lam=1).labels.tolist() == given.run("protonet", episode).labels.tolist()


@pytest.mark.parametrize(
    "wrap",
    [
        lambda data: data,
        lambda data: Subset(data, list(range(len(data)))[::-2]),
        lambda data: ConcatDataset([Subset(data, range(20, 40)), Subset(data, range(20))]),
        lambda data: TensorDataset(torch.stack([x for x, _ in data]), torch.tensor(data.targets)),
    ],
)
def test_a_module_gets_exactly_what_the_dataset_gives(photos, wrap):
    data, module = wrap(ImageFolder(photos, TRANSFORM)), network()
    workspace = fslviz.open(data, module, "given")
    assert module.training
    torch.testing.assert_close(everything(workspace), by_hand(module, data))
    assert workspace.dataset.labels in (LABELS, list("01234"))


@pytest.mark.parametrize(
    "item",
    [
        lambda n, picture, x, y: {"image": picture, "pixel_values": x, "labels": y},
        lambda n, picture, x, y: {"mask": x[0] > 0, "image": x, "label": y},
        lambda n, picture, x, y: {"image": x.numpy(), "label": np.eye(5)[y]},
        lambda n, picture, x, y: (n, x, y, torch.tensor([n % 2, 0, 9, 9])),
    ],
)
def test_items_of_other_forms_give_their_tensor_and_label(photos, item):
    data = ImageFolder(photos, TRANSFORM)
    rows = [item(n, picture, *data[n]) for n, (picture, _) in enumerate(ImageFolder(photos))]
    workspace = fslviz.open(Rows(rows, label=ClassLabel()), network(), "given")
    torch.testing.assert_close(everything(workspace), by_hand(network(), data))
    assert workspace.dataset.images["label"].tolist() == [LABELS[y] for y in data.targets]
    assert workspace.dataset.domains == ["all"]


def test_class_names_are_not_shifted_onto_labels_that_count_from_one(vectors):
    rows = [{"embedding": x.tolist(), "label": 1 + n % 5} for n, x in enumerate(vectors[0])]
    assert fslviz.open(Rows(rows, label=ClassLabel())).dataset.labels == list("12345")


def test_domains_that_differ_by_their_transform_alone(photos):
    def turned(turns):
        turn = transforms.Lambda(lambda picture: picture.rotate(90 * turns))
        return ImageFolder(photos, transforms.Compose([turn, TRANSFORM]))

    parts = {"upright": turned(0), "turned": turned(1)}
    workspace = fslviz.open(parts, network(), "given")
    for domain, part in parts.items():
        rows = np.flatnonzero(workspace.dataset.images["domain"] == domain)
        torch.testing.assert_close(workspace.vectors(rows), by_hand(network(), part))


def test_a_loader_and_a_transform_that_give_pictures_are_applied(photos):
    grey = transforms.Grayscale(3)
    expected = by_hand(network(), ImageFolder(photos, v2.Compose([grey, TRANSFORM])))
    for data in (ImageFolder(photos, grey), ImageFolder(photos, loader=lambda path: grey(Image.open(path)))):
        workspace = fslviz.open(data, network(), "given", transform=TRANSFORM)
        torch.testing.assert_close(everything(workspace), expected)
        assert workspace.dataset.images["name"].iat[0].startswith("apple/")


def test_a_module_that_squeezes_and_a_transform_that_batches(photos):
    class Squeezing(nn.Sequential):
        def forward(self, inputs):
            return super().forward(inputs).squeeze()

    expected = by_hand(network(), ImageFolder(photos, TRANSFORM))
    for transform in (lambda p: TRANSFORM(p)[None], lambda p: {"pixel_values": [TRANSFORM(p).numpy()]}):
        workspace = fslviz.open(ImageFolder(photos), Squeezing(network()), "given", transform=transform)
        torch.testing.assert_close(everything(workspace), expected)


def test_tensors_that_look_the_same_keep_their_own_features():
    pictures = torch.rand(8, 3, 8, 8, generator=torch.Generator().manual_seed(0)).mul(255).round() / 255
    for inputs in (pictures, pictures + 1e-4):
        workspace = fslviz.open(TensorDataset(inputs, torch.arange(8) % 2), nn.Flatten(), "given")
        assert torch.equal(everything(workspace), inputs.flatten(1))


def test_normalised_tensors_are_shown_in_their_own_colours(photos):
    data = ImageFolder(photos, TRANSFORM)
    shown = fslviz.open([data[index] for index in range(len(data))]).dataset.picture(0, 24)
    np.testing.assert_allclose(
        np.array(shown, float), np.array(AS_TENSOR[0](data.loader(data.samples[0][0]))), atol=1
    )


def test_a_hugging_face_dataset_and_a_dict_of_them(photos):
    folder = ImageFolder(photos)
    rows = [{"id": n, "img": image, "label": label} for n, (image, label) in enumerate(folder)]
    data = Rows(rows, label=ClassLabel())
    workspace = fslviz.open(data, network(), "given", transform=TRANSFORM)
    assert workspace.dataset.labels == LABELS
    torch.testing.assert_close(everything(workspace), by_hand(network(), ImageFolder(photos, TRANSFORM)))
    halves = [Rows(rows[start::2], label=ClassLabel()) for start in (0, 1)]
    assert fslviz.open(dict(zip(["day", "night"], halves, strict=True))).dataset.domains == ["day", "night"]
    assert fslviz.open(dict(zip(["train", "test"], halves, strict=True))).dataset.domains == ["all"]


def test_a_dataframe_of_paths_or_pictures(photos):
    paths = sorted(photos.rglob("*.png"))
    frame = pd.DataFrame({"path": paths, "label": [path.parent.name for path in paths]})
    assert fslviz.open(frame).dataset.fingerprint == fslviz.open(photos).dataset.fingerprint
    held = fslviz.open(frame.assign(path=[Image.open(path) for path in paths])).dataset
    assert held.labels == LABELS and held.thumbnail(9) == fslviz.open(photos).dataset.thumbnail(9)
    arrays = fslviz.open(frame.assign(path=[np.array(Image.open(path)) for path in paths])).dataset
    assert arrays.thumbnail(9) == held.thumbnail(9)


def test_the_cache_key_covers_weights_code_and_transform(photos):
    class Scaled(nn.Module):
        def __init__(self, power):
            super().__init__()
            self.inner, self.power = network(), power

        def forward(self, inputs):
            calls.append(len(inputs))
            return self.inner(inputs) ** self.power

    def features(module, transform=TRANSFORM):
        return fslviz.open(photos, module, "given", transform=transform).vectors(range(40))

    calls, module = [], Scaled(1)
    first, spent = features(module), sum(calls)
    assert torch.equal(features(Scaled(1)), first) and sum(calls) - spent == spent - 40
    opened = fslviz.open(photos, module, "given", transform=TRANSFORM)
    with torch.no_grad():
        module.inner[0].weight[0] += 1
    others = features(module), features(Scaled(2)), features(Scaled(1), v2.Compose(AS_TENSOR))
    assert not any(torch.allclose(each, first) for each in others)
    assert torch.equal(opened.vectors(range(40)), first), "it was opened before the weights changed"


def test_two_versions_of_a_model_in_one_run(photos):
    data = ImageFolder(photos, TRANSFORM)
    both = fslviz.open(data, {"v1": network(1), "v2": network(2)}, "given")
    run = fslviz.diagnose(both, "protonet@v1,protonet@v2,gml@v1+v2:raw", 20, **SMALL)
    alone = fslviz.evaluate(fslviz.open(data, network(2), "given"), "protonet", 20, **SMALL).accuracies
    assert run.accuracies["protonet@v2"].equals(alone["protonet"]) and not run.accuracies[
        "protonet@v1"
    ].equals(alone["protonet"])
    assert run.accuracies["gml@v1+v2:raw"].equals(
        fslviz.evaluate(both.using(space="raw"), "gml", 20, **SMALL).accuracies["gml"]
    )
    assert run.explain(0, "protonet@v2").workspace.backbones == ("v2",)
    assert all(name in fslviz.report(run) for name in run.methods)


def test_a_plugin_registers_a_backbone(photos, tmp_path, capsys):
    (tmp_path / "mine.py").write_text(
        "import fslviz\nfrom tests.test_own_model import TRANSFORM, network\n"
        "fslviz.register_backbone('v1', TRANSFORM)(network(1))\n"
        "fslviz.register_backbone('v2', TRANSFORM)(lambda: network(2))\n"
    )
    options = "--method=protonet@v1,protonet@v2 --space=given --episodes=20 --shot=2 --queries=4 --json"
    assert main(["evaluate", str(photos), f"--plugin={tmp_path / 'mine.py'}", *options.split()]) == 0
    found = json.loads(capsys.readouterr().out)["results"][1]
    alone = fslviz.evaluate(
        fslviz.open(photos, network(2), "given", transform=TRANSFORM), "protonet", 20, **SMALL
    )
    assert (found["method"], found["accuracy"]) == (
        "protonet@v2",
        alone.summary()["accuracy"].iloc[0].round(3),
    )


def test_an_easyfsl_classifier_with_its_own_backbone(photos, easyfsl):
    data, module = ImageFolder(photos, TRANSFORM), network().eval()
    classifier, workspace = (
        easyfsl.PrototypicalNetworks(module),
        fslviz.open(data, {"other": network(5), "mine": module}, "given"),
    )
    episode, index = workspace.episode(**SMALL), workspace.dataset.images["index"].to_numpy()
    support, queries = (
        torch.stack([data[at][0] for at in index[rows]]) for rows in (episode.support, episode.query)
    )
    result = workspace.run(classifier, episode)
    classifier.process_support_set(support, torch.tensor(episode.support_labels))
    np.testing.assert_allclose(result.probabilities, classifier(queries).softmax(1).detach(), atol=1e-4)
    with pytest.raises(FslvizError, match="give that module to"):
        workspace.run(easyfsl.PrototypicalNetworks(network()), episode)
    module[0].weight.data += 1
    with pytest.raises(FslvizError, match="has changed since it was opened as mine"):
        workspace.run(classifier, episode)


def test_classify_takes_lists_and_features(photos):
    support = {label: sorted((photos / label).iterdir())[:3] for label in LABELS}
    queries = [path for label in LABELS for path in sorted((photos / label).iterdir())[3:]]
    given = {"space": "given", "method": "protonet"}
    options = {"backbones": network(), "transform": TRANSFORM, **given}
    table = fslviz.classify(support, queries, **options).table()
    assert table["file"].tolist() == list(map(str, queries))
    examples, labels = [path for paths in support.values() for path in paths], np.repeat(LABELS, 3)
    opened = [[Image.open(path) for path in paths] for paths in (examples, queries)]
    features = [by_hand(network(), [(TRANSFORM(image),) for image in images]) for images in opened]
    tensors = [torch.stack([TRANSFORM(image) for image in images]) for images in opened]
    nearest = torch.cdist(features[1], features[0].view(5, 3, -1).mean(1)).argmin(1)
    assert table.filter(like="p(").idxmax(axis=1).tolist() == [f"p({LABELS[way]})" for way in nearest]
    for done in (
        fslviz.classify(*opened, labels=labels, **options),
        fslviz.classify(*tensors, labels=labels, backbones=network(), **given),
        fslviz.classify(*features, labels=labels, **given),
        fslviz.classify((features[0].numpy(), labels), features[1].numpy(), **given),
        fslviz.classify({"features": features[0], "labels": labels}, features[1], **given),
    ):
        np.testing.assert_allclose(done.table()["probability"], table["probability"], atol=2e-3)
    one = fslviz.classify(opened[0], np.array(opened[1][0]), labels=labels, **options).table()
    assert one["label"].tolist() == table["label"].tolist()[:1]


@pytest.mark.parametrize(
    ("call", "way_out"),
    [
        (lambda x, photos: fslviz.open(x), "need their labels"),
        (lambda x, photos: fslviz.open(None), "a dict of features and labels"),
        (lambda x, photos: fslviz.open({"features": x}), "needs the arrays"),
        (lambda x, photos: fslviz.open({"features": [[1, 2], [3]], "labels": [0, 1]}), "differ in length"),
        (lambda x, photos: fslviz.open(DataLoader(TensorDataset(x))), r"its \.dataset"),
        (lambda x, photos: fslviz.open(TensorDataset(x)), r"\(image, label\)"),
        (lambda x, photos: fslviz.open(photos, x), "a torch.nn.Module"),
        (lambda x, photos: fslviz.open(photos, nn.Linear), "not the class Linear"),
        (lambda x, photos: fslviz.open(photos, {"a,b": network()}), "without commas"),
        (lambda x, photos: fslviz.open(photos, model=network()), "as backbones="),
        (lambda x, photos: fslviz.open(photos, classes=pd.DataFrame()), "by its path"),
        (lambda x, photos: fslviz.open(photos, transform=TRANSFORM), "your own nn.Module"),
        (lambda x, photos: fslviz.open(photos, nn.Linear(5, 5)).prepare(), "Give the transform"),
        (
            lambda x, photos: fslviz.open(photos, nn.Flatten(2)).prepare(),
            r"must return \(batch, dimensions\)",
        ),
        (lambda x, photos: fslviz.open(photos, network(), transform=v2.Resize(8)).prepare(), "ToTensor"),
        (
            lambda x, photos: fslviz.open(
                ImageFolder(photos, v2.Compose([TRANSFORM, v2.RandomCrop(9)])), network()
            ).prepare(),
            "is random",
        ),
        (lambda x, photos: fslviz.train(fslviz.open(photos, {"resnet18": network()})), "cannot hold"),
        (
            lambda x, photos: fslviz.open(photos, Dropping(), transform=TRANSFORM).prepare(),
            "dropout or masking",
        ),
        (
            lambda x, photos: fslviz.open(photos, network(), transform=transforms.ToTensor).prepare(),
            "one RGB PIL image",
        ),
        (lambda x, photos: fslviz.classify(photos, photos, labels=[0]), "Leave out labels="),
        (lambda x, photos: fslviz.classify(x, x), "with labels="),
        (lambda x, photos: fslviz.classify({"a": x, "b": x}, x[:, :3]), "16 dimensions"),
        (lambda x, photos: fslviz.classify(photos, x), "paths or PIL images"),
        (lambda x, photos: fslviz.evaluate("demo", "protonet"), "fslviz.open"),
    ],
)
def test_anything_else_is_refused_with_what_would_work(vectors, photos, call, way_out):
    with pytest.raises(FslvizError, match=way_out):
        call(vectors[0], photos)
