"""Count what the filter removed, so that the report need not read all events."""

from sparktrails.config import Config
from sparktrails.frames.workspace import Workspace
from sparktrails.outages import count_outage_alarms
from sparktrails.packing import ALL, Days
from sparktrails.plant import Plant
from sparktrails.relevancy.removals import count_removals
from sparktrails.tables import OUTAGE_ALARMS

OUTPUTS = ("removals",)


def follows(config: Config) -> set[str]:
    return {"events", "filter", "outages"}


def depends_on(config: Config, plant: Plant) -> object:
    return config.input.timezone, (config.outages.lead, OUTAGE_ALARMS.names) if config.has_outages else None


def run(tables: Workspace, config: Config, plant: Plant, changed: Days) -> Days:
    tables.replace("removals", count_removals(tables.read("events", changed), config.input.timezone), changed)
    if config.has_outages:
        days = changed if tables.is_intact("outage_alarms") else ALL
        counted = count_outage_alarms(tables.read("events", days), tables.read("outages"), config.outages.lead)
        tables.replace("outage_alarms", counted, days)
    else:
        tables.forget("outage_alarms")
    return changed
