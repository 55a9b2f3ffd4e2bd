"""How often simulated sites are said to have moved when they have not, and how soon when they have."""

import csv
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparktrails.laptop.local_tables import LocalTables
from sparktrails.markov.drift import find_moves
from sparktrails.packing import NO_DAYS
from sparktrails.runtime.store import Store
from sparktrails.scoring.drift import moved_sites, tally_days, tally_scores
from sparktrails.simulate.process_plant import simulate_plant
from sparktrails.simulate.process_plant.journal import HEADER
from sparktrails.simulate.pv_fleet import IRREGULAR, REGULAR, simulate_fleet
from sparktrails.simulate.writing import write_table

from command import print_table, timed, written

RATE, YEAR, SITES, MOVES = 0.01, 365, 10_000, 500
EPISODES_A_DAY = (0.3, 1, 3, 12, 30, 300)
# An upset flags this many episodes, half before midnight and half after.
UPSET = 16
PLANTS = 10


def false_moves(chance: np.random.Generator, daily: float, share: float, upsets_a_year: float) -> int:
    """Of SITES, those that are said to have moved on any night of a year."""
    episodes = chance.poisson(daily, (SITES, YEAR))
    upset = (chance.random(episodes.shape) < upsets_a_year / YEAR) * (UPSET // 2)
    upset += np.roll(upset, 1, axis=1)
    days = zip(episodes + upset, chance.binomial(episodes, share) + upset, strict=True)
    return sum(bool(find_moves(*site, RATE)) for site in days)


def delays(chance: np.random.Generator, daily: float, share: float) -> str:
    """The median days until a move is told, and until its end is. It lasts for the second of three years."""
    told, ended = [], []
    for episodes in chance.poisson(daily, (MOVES, 3 * YEAR)):
        moves = find_moves(episodes, chance.binomial(episodes, np.repeat([RATE, share, RATE], YEAR)), RATE)
        told.append(moves[0].found + 1 - YEAR if moves else np.inf)
        ended.append(max((moves[-1].over or np.inf) + 1 - 2 * YEAR, 0) if moves else 0)
    return f"{np.median(told):.0f}, {np.median(ended):.0f}" if np.median(told) < YEAR else "not in a year"


def by_counts() -> Iterator[list[object]]:
    chance = np.random.default_rng(0)
    for daily in EPISODES_A_DAY:
        unmoved = [false_moves(chance, daily, *case) for case in ((RATE, 0), (2 * RATE, 0), (RATE, 3))]
        yield [daily, *unmoved, *(delays(chance, daily, share) for share in (0.1, 0.3, 1))]


def whole_run(name: str, journal: Path, config: Path) -> list[object]:
    """Each night is judged by the scores up to its day."""
    timed("run", journal, "--store", (folder := journal.with_name(name)), "--config", config, "--until", "score")
    store = Store(LocalTables(), str(folder))
    known = store.table("models", ["site", "until", "part"]).filter(pc.field("part") == 0), NO_DAYS, "UTC"
    tallies = pa.concat_tables([tally_scores(store.table("scores"), *known), tally_days(store.table("load"), *known)])
    later = tallies.filter(tallies["later"])
    nights = (tallies.filter(pc.field("day") <= day) for day in pc.unique(later["day"]))
    moved = {site for so_far in nights for site in moved_sites(so_far, RATE)["site"].to_pylist()}
    share = pc.sum(later["anomalous"]).as_py() / pc.sum(later["episodes"]).as_py()
    return [name, len(known[0]), f"{share:.1%}", len(moved)]


def by_runs(folder: Path) -> Iterator[list[object]]:
    rows = []
    for seed in range(PLANTS):
        simulate_plant(folder / "plant", seed, days=182, size=0.25)
        with (folder / "plant" / "alarms.csv").open(newline="") as file:
            rows += [(seed, *row) for row in list(csv.reader(file))[1:]]
    write_table(folder / "plants.csv", ("site", *HEADER), rows)
    config = written(folder / "plants.toml", "reference.until = 2024-02-01")
    yield whole_run("process plants", folder / "plants.csv", config)

    plants = [replace(plant, name=f"{plant.name} {number}") for plant in (REGULAR, IRREGULAR) for number in range(3)]
    simulate_fleet(pv := folder / "pv", plants, seed=0)
    config = written(pv / "config.toml", (pv / "config.toml").read_text() + "[reference]\nuntil = 2016-07-01\n")
    yield whole_run("PV plants", pv / "alarms.csv", config)


def main() -> None:
    unmoved = ["1% flagged", "2% flagged", "1% and three upsets"]
    print_table(["episodes a day", *unmoved, "moved to 10%", "to 30%", "to 100%"], by_counts())
    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            ["fleet", "sites", "flagged after the reference", "ever said to have moved"], by_runs(Path(scratch))
        )


if __name__ == "__main__":
    main()
