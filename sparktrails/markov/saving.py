"""Models as plain named arrays, for `.npz` files without pickle."""

from collections.abc import Iterable
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
from scipy import sparse

from sparktrails.markov.anomaly import Model, Totals

MODEL_FORMAT = 1

_TOTALS = ("states", "starts", "ends")
_CALIBRATION = ("example_keys", "centres", "spreads", "normal_scores")
_CSR = ("data", "indices", "indptr")


def to_bytes(model: Model) -> bytes:
    arrays = {name: getattr(model.totals, name) for name in _TOTALS}
    arrays |= {name: getattr(model, name) for name in _CALIBRATION}
    for name, matrix in (("counts", model.totals.matrix), ("examples", model.example_roots)):
        arrays |= {f"{name}_{part}": _narrowed(getattr(matrix, part)) for part in _CSR}
    buffer = BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()


def from_bytes(data: bytes) -> Model:
    arrays = dict(np.load(BytesIO(data)))

    def matrix(name: str) -> Any:
        data, indices, indptr = (arrays[f"{name}_{part}"] for part in _CSR)
        return sparse.csr_array((data, indices, indptr), shape=(len(indptr) - 1, len(arrays["states"])))

    totals = Totals(matrix=matrix("counts"), **{name: arrays[name] for name in _TOTALS})
    return Model(totals=totals, example_roots=matrix("examples"), **{name: arrays[name] for name in _CALIBRATION})


def _narrowed(array: Any) -> Any:
    return array.astype(np.min_scalar_type(array.max(initial=0))) if array.dtype.kind in "iu" else array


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
