"""See and change the WordNet sense of a class, and its wording for a text encoder."""

from collections.abc import Callable, Collection

import streamlit as st

from fslviz.app.parts.text import plain
from fslviz.data.dataset import Dataset
from fslviz.knowledge.lookup import senses_of, synset_in
from fslviz.knowledge.senses import NO_SENSE, wordings_of
from fslviz.knowledge.wordnet import wordnet


def sense_editor(
    dataset: Dataset,
    key: str,
    reads_text: bool,
    edited: Collection[str],
    on_sense: Callable[[str, str | None, str], None],
    on_wording: Callable[[str, str], None],
) -> None:
    """`on_sense` gets the label, the new sense or None to undo the change, and the present one."""
    nouns = wordnet()
    about = (
        "A class's knowledge comes from its name and its sense in WordNet. A change renews it, and is kept."
    )
    label = st.selectbox("Sense of", dataset.labels, help=about, key=f"sense of {key}")
    if reads_text:
        wording = wordings_of(dataset)[dataset.labels.index(label)]
        about = "What the text encoder is told in place of the name and sense, as in “a photo of …”. Empty undoes it."
        typed = st.text_input(
            "Wording",
            wording,
            max_chars=200,
            placeholder="the class's name",
            help=about,
            key=f"wording {key} {label} {wording}",
        )
        if " ".join(typed.split()) != wording:
            on_wording(label, typed)
            st.session_state.pop(f"wording {key} {label} {wording}")
            st.rerun()
    word = st.text_input(
        "Word", placeholder="Look up another word", label_visibility="collapsed", key=f"word {label}"
    )
    current = dataset.classes["synset"][dataset.labels.index(label)] or NO_SENSE
    named = synset_in(word.strip())
    found = [named] if named else list(senses_of(word or dataset.titles[dataset.labels.index(label)]))
    options = list(dict.fromkeys([current, *found, NO_SENSE]))
    if word and not found:
        st.caption("WordNet has no such noun.")
    with st.container(height=320, border=False):
        chosen = st.radio(
            "Sense",
            options,
            format_func=lambda s: (
                "No sense" if s == NO_SENSE else plain(f"{', '.join(nouns.lemmas(s)[:3])} ({s})")
            ),
            captions=[
                "Use the name's text alone." if s == NO_SENSE else plain(nouns.gloss(s)) for s in options
            ],
            label_visibility="collapsed",
            key=f"sense {key} {label} {current}",
        )
    undone = label in edited and st.button("Undo my change", icon=":material/undo:", type="tertiary")
    if undone or chosen != current:
        on_sense(label, None if undone else chosen, current)
        st.session_state.pop(f"sense {key} {label} {current}")
        st.rerun()
