"""Label irrelevant events (Dagnely et al.). Each method takes packed events and returns them with reasons.

A method sees only the activations that are still relevant, and deletes nothing.
"""

from sparktrails.relevancy.labels import clear_labels, count_reasons
from sparktrails.relevancy.statistical import label_statistical, outage_scores
from sparktrails.relevancy.status import label_status
from sparktrails.relevancy.tfidf import label_tfidf

__all__ = [
    "clear_labels",
    "count_reasons",
    "label_statistical",
    "label_status",
    "label_tfidf",
    "outage_scores",
]
