"""Simulated plants. They know nothing of how episodes are found or scored."""

from sparktrails.simulate.process_plant import Fault, simulate_plant

__all__ = ["Fault", "simulate_plant"]
