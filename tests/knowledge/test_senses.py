import pytest
import torch

import fslviz
from fslviz.errors import FslvizError
from fslviz.knowledge.disambiguation import choose_senses
from fslviz.knowledge.glove import Glove
from fslviz.knowledge.lookup import meaningless, synset_in
from fslviz.knowledge.senses import nodes_of
from fslviz.knowledge.wordnet import wordnet
from fslviz.workspace import sense_edits
from tests.support import write_tree


@pytest.mark.parametrize(
    ("name", "lemma"),
    [
        ("Alarm_Clock", "alarm clock"),
        ("back_pack", "backpack"),
        ("ToothBrush", "toothbrush"),
        ("001.Black_footed_Albatross", "black-footed albatross"),
        ("Knives", "knife"),
        ("butterflies", "butterfly"),
        ("geese", "goose"),
        ("glasses", "spectacles"),
        ("maple_tree", "maple"),
        ("striped desk chair", "chair"),
    ],
)
def test_names_as_people_write_them(name, lemma):
    assert wordnet().lemmas(choose_senses([name], [])[0])[0] == lemma


def test_the_other_classes_decide_between_senses():
    def gloss(*names):
        return wordnet().gloss(choose_senses(list(names), [])[0])

    assert "rodent" in gloss("mouse", "hamster", "squirrel", "rabbit", "shrew")
    assert "computer" in gloss("mouse", "keyboard", "monitor", "laptop", "printer")
    assert "lifts" in gloss("crane", "bulldozer", "forklift", "tractor") and "bird" in gloss(
        "crane", "heron", "stork", "ibis"
    )


def test_most_of_the_demos_senses_are_found_from_its_names(demo):
    chosen = choose_senses(demo.dataset.labels, [])
    assert (demo.dataset.classes["synset"] == chosen).mean() >= 0.85


def test_synsets_can_be_named():
    assert [synset_in(text) for text in ("n01930112", "N02085620-Chihuahua", "dog.n.01", "n00000001")] == [
        "n01930112",
        "n02085620",
        "n02084071",
        None,
    ]


def test_meaningless_names():
    empty = {"class_3", "Class B", "7", "A", "c12", "sku0042", "defect_1", "defect_2", "猫", "xqzt", "other"}
    assert (
        meaningless([*empty, "cat", "TV", "t_shirt", "pikachu", "n01930112", "001.Ani", "mp3 player", "ox"])
        == empty
    )


def test_a_name_without_a_sense_is_its_own_node(tmp_path):
    dataset = fslviz.open(write_tree(tmp_path, ["Pikachu", "class_3", "otter"])).dataset
    assert nodes_of(dataset) == ["pikachu", None, "n02444819"]


def test_an_edit_is_kept_until_the_data_says_otherwise(tmp_path):
    root, table = write_tree(tmp_path / "set", ["mouse", "rat"]), tmp_path / "classes.csv"

    def sense(**options):
        return fslviz.open(root, **options).dataset.classes["synset"][0]

    rodent = sense()
    sense_edits(root).set("mouse", "mouse.n.04", replaces=rodent)
    assert sense() == "n03793489" != rodent
    table.write_text("label,synset\nmouse,dog.n.01\n")
    assert sense(classes=table) == "n02084071"
    sense_edits(root).set("mouse", None, replaces=rodent)
    assert sense() == rodent
    table.write_text("label,synset\nmouse,n123\n")
    with pytest.raises(FslvizError, match="'mouse' has the synset 'n123'"):
        sense(classes=table)


def test_glove_by_hand(tmp_path):
    path = tmp_path / "glove.txt"
    path.write_text("4 3\ndog 4 0 0\ndomestic 0 8 0\nice_cream 0 0 2\nice 1 0 0\n")
    # The dog's lemmas are dog, domestic_dog (the mean of its parts) and Canis_familiaris (unknown).
    vectors = Glove(path)(["n02084071", "ice cream", "pikachu"])
    expected = torch.tensor([[3 / 13**0.5, 2 / 13**0.5, 0], [0, 0, 1], [0, 0, 0]])
    torch.testing.assert_close(vectors, expected)
    path.write_text("this is prose\n")
    with pytest.raises(FslvizError, match="not GloVe text"):
        Glove(path)
