"""The mathematics, on NumPy and SciPy alone: the same code serves executors and laptops."""

from sparktrails.markov.counting import Episodes, count_steps
from sparktrails.markov.evidence import log_evidence

__all__ = ["Episodes", "count_steps", "log_evidence"]
