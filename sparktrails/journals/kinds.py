"""Tell activations from the other rows of a journal, by the word in the `state` column."""

import pyarrow as pa

from sparktrails.config import StateWords
from sparktrails.packing import Text

# An activation's kind is empty, so that the kinds are also the reasons of an unfiltered journal.
ACTIVATION = ""
UNKNOWN = "unknown"

_USUAL_WORDS = {
    ACTIVATION: ("", "act", "active", "activated", "activation", "alarm", "alm", "on", "raise", "raised"),
    "return": (
        "rtn",
        "return",
        "returned",
        "ok",
        "off",
        "clear",
        "cleared",
        "inactive",
        "normal",
        "recovered",
    ),
    "acknowledgement": ("ack", "acked", "acknowledge", "acknowledged", "acknowledgement"),
}


def kinds_of(states: Text, words: StateWords) -> Text:
    own_words = {
        ACTIVATION: words.activation,
        "return": words.return_,
        "acknowledgement": words.acknowledgement,
        "other": words.other,
    }
    meaning = {
        word.strip().casefold(): kind
        for vocabulary in (_USUAL_WORDS, own_words)
        for kind, listed in vocabulary.items()
        for word in listed
    }
    return states.renamed(
        lambda names: pa.array([meaning.get(word.casefold(), UNKNOWN) for word in names.to_pylist()], pa.string())
    )
