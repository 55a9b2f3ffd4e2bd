"""From episodes to a model of each site, the evidence for hypotheses, and a score for each episode."""

from sparktrails.scoring.evidence import Graph, weigh_hypotheses
from sparktrails.scoring.models import each_model, fit_models
from sparktrails.scoring.reference import mark_reference
from sparktrails.scoring.scores import score_episodes

__all__ = ["Graph", "each_model", "fit_models", "mark_reference", "score_episodes", "weigh_hypotheses"]
