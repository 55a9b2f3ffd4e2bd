"""Write `report.html`."""

from sparktrails.config import Config
from sparktrails.plant import Plant
from sparktrails.report import gather, render
from sparktrails.runtime.store import Draft

DOCUMENT = "report.html"
OUTPUTS = (DOCUMENT,)


def depends_on(config: Config, plant: Plant) -> object:
    return config.input.timezone


def run(draft: Draft, config: Config, plant: Plant) -> None:
    draft.document(DOCUMENT).write_text(render(gather(draft.read), config), encoding="utf-8")
