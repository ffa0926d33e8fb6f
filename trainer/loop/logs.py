"""Logs for TensorBoard. Its own writer names them after the computer, and fails in a folder whose name is not UTF-8."""

import time
from collections.abc import Mapping
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

LOGS_FOLDER = "logs"
LOG_FILES = f"{LOGS_FOLDER}/events.out.tfevents.*"


class ScalarLog:
    """A new file of the run in this folder. It replaces what earlier files say from `first_update` on."""

    def __init__(self, folder: Path, first_update: int) -> None:
        (folder / LOGS_FOLDER).mkdir(parents=True, exist_ok=True)
        number = len(list(folder.glob(LOG_FILES)))
        self._records = RecordWriter((folder / LOG_FILES.replace("*", f"{number:04}")).open("xb"))
        self._write(first_update, file_version="brain.Event:2")
        self._write(first_update, session_log=SessionLog(status=SessionLog.START))

    def add(self, update: int, values: Mapping[str, float]) -> None:
        scalars = [Summary.Value(tag=name, simple_value=value) for name, value in values.items()]
        self._write(update, summary=Summary(value=scalars))

    def close(self) -> None:
        self._records.close()

    def _write(self, update: int, **content: object) -> None:
        self._records.write(Event(wall_time=time.time(), step=update, **content).SerializeToString())
        self._records.flush()
