"""Which upsets and episodes an engineer has named."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from sparktrails.incidents.families import Likeness
from sparktrails.incidents.naming import nearest_marks
from sparktrails.tables import Row, Rows


@dataclass(frozen=True)
class Names:
    """A site's marks that have a name, the oldest first. Each has the `episodes` that it is on now."""

    marks: Rows = field(default_factory=list)

    def on_episodes(self, episodes: pa.Table) -> dict[int, Row]:
        """By row. An episode around a marked incident is no example of it, unless the journal names the episode."""
        found: dict[int, Row] = {}
        for mark in (mark for mark in self.marks if mark["incident_in"] != ""):
            is_marked = pc.is_in(episodes["episode"], pa.array(mark["episodes"], pa.string()))
            found |= dict.fromkeys(np.flatnonzero(is_marked).tolist(), mark)
        return found

    def on_upsets(self, upsets: pa.Table) -> dict[int, Row]:
        """By row: the marked incident, or else the most severe upset of that time."""
        found, severity = {}, np.asarray(upsets["severity"])
        for mark in self.marks:
            if mark["incident_in"] is None:
                is_shared = pc.is_in(pc.list_flatten(upsets["episodes"]), pa.array(mark["episodes"], pa.string()))
                places = np.asarray(pc.list_parent_indices(upsets["episodes"]).filter(is_shared))
            elif not len(places := np.flatnonzero(pc.equal(upsets["incident"], mark["episode"]))):
                overlaps = pc.and_(
                    pc.less_equal(upsets["onset"], mark["end"]), pc.greater_equal(upsets["last_raised"], mark["start"])
                )
                places = np.flatnonzero(pc.and_(overlaps, pc.equal(upsets["own_episode"], mark["incident_in"])))
            if len(places):
                found[int(places[np.argmax(severity[places])])] = mark
        return found


def carried(profiles: sparse.csr_array, marked: dict[int, Row], likeness: Likeness) -> dict[int, Row]:
    """The mark of each profile that has one, or is like one that has. `is_own` tells which."""
    marks = list(marked.values())
    nearest = nearest_marks(profiles, np.array(list(marked), dtype=np.int64), likeness)
    found = {at: marks[nearest[at]] for at in np.flatnonzero(nearest >= 0).tolist()}
    return found | {at: mark | {"is_own": True} for at, mark in marked.items()}
