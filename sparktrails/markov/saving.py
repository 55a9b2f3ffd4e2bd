"""Models as plain named arrays, for `.npz` files without pickle."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
from scipy import sparse

from sparktrails.markov.anomaly import Model, Totals

MODEL_FORMAT = 1

_PLAIN = ("example_keys", "centres", "spreads", "normal_scores")
_CSR_PARTS = ("data", "indices", "indptr")


def to_arrays(model: Model) -> dict[str, Any]:
    return (
        {field.name: getattr(model.totals, field.name) for field in fields(Totals)}
        | {name: getattr(model, name) for name in _PLAIN}
        | {f"example_{part}": getattr(model.example_roots, part) for part in _CSR_PARTS}
    )


def from_arrays(arrays: Mapping[str, Any]) -> Model:
    totals = Totals(**{field.name: arrays[field.name] for field in fields(Totals)})
    roots = sparse.csr_array(
        tuple(arrays[f"example_{part}"] for part in _CSR_PARTS),
        shape=(len(arrays["example_keys"]), len(totals.states)),
    )
    return Model(totals=totals, example_roots=roots, **{name: arrays[name] for name in _PLAIN})


def to_bytes(model: Model) -> bytes:
    buffer = BytesIO()
    np.savez(buffer, **to_arrays(model))
    return buffer.getvalue()


def from_bytes(data: bytes) -> Model:
    return from_arrays(np.load(BytesIO(data)))


def write_model_file(path: Path, settings: str, sites: Iterable[tuple[str, bytes]]) -> None:
    """One `.npz` for all sites, written a site at a time. Site i's arrays are named `i/<array>`."""
    with ZipFile(path, "w") as archive:

        def add(name: str, array: Any) -> None:
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)

        names: list[str] = []
        for site, model in sites:
            for name, array in np.load(BytesIO(model)).items():
                add(f"{len(names)}/{name}", array)
            names.append(site)
        add("format", MODEL_FORMAT)
        add("settings", settings)
        add("sites", np.array(names, dtype=str))
