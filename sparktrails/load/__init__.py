"""Alarm load as ISA-18.2 and EEMUA 191 measure it. It counts every activation, since the operator saw them all."""

from sparktrails.load.actors import add_up, bad_actors
from sparktrails.load.measuring import measure_load

__all__ = ["add_up", "bad_actors", "measure_load"]
