"""Open a file, on the driver or in a task, and find its format."""

import gzip
import io
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO

import pyarrow as pa

from sparktrails.errors import InputError
from sparktrails.journals.delimited import Delimited
from sparktrails.journals.header import Wanted
from sparktrails.journals.parquet import MAGIC, Parquet
from sparktrails.journals.sheet import Format
from sparktrails.runtime.files import file_system, is_local, local_path


class Opener:
    """Made on the driver for some locations; tasks can then open those too."""

    def __init__(self, locations: Iterable[str]) -> None:
        self._hadoop = next((file_system(location) for location in locations if not is_local(location)), None)

    @contextmanager
    def open(self, location: str) -> Iterator[IO[bytes]]:
        """Turns what a missing or damaged file raises into an InputError. A failing disk or network stays one."""
        try:
            with self._open(location) as file:
                yield file
        except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
            raise InputError(f"cannot be opened: {error.strerror or error}") from None
        except (EOFError, zlib.error, gzip.BadGzipFile, pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise InputError(f"damaged: {error}") from None

    def _open(self, location: str) -> IO[bytes]:
        if self._hadoop is None or is_local(location):
            return local_path(location).open("rb")
        return io.BufferedReader(self._hadoop.open(location))


def find_format(file: IO[bytes], wanted: Wanted, encoding: str | None) -> Format:
    file.seek(0)
    return Parquet.of(file, wanted) if file.read(len(MAGIC)) == MAGIC else Delimited.of(file, wanted, encoding)
