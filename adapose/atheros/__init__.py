"""The Atheros CSI Tool's records and log files."""

from adapose.atheros.log import Log, open_log, read_log
from adapose.atheros.records import Records

__all__ = ["Log", "Records", "open_log", "read_log"]
