"""A model's folder, whose contents may be replaced while viewers watch."""

import logging
import time
from pathlib import Path

from adapose.errors import AdaposeError
from adapose.model import Model
from adapose.model.card import CARD_FILE, GRAPH_FILE
from adapose.server.broadcast import Broadcast
from adapose.server.messages import ModelStatus, PoseMessage
from adapose.server.sources import PacketSource
from adapose.server.tracker import Tracker
from adapose.skeleton import JOINT_NAMES

log = logging.getLogger(__name__)


class ServedModel:
    tracker: Tracker
    status: ModelStatus

    def __init__(self, path: Path, source: PacketSource) -> None:
        self._path, self._source = path.absolute(), source
        self._tried = self._seen = self._stamp()
        self._load()
        self.poses = Broadcast(PoseMessage(time=0, source=source.kind, state="stale"))

    def reload_if_changed(self) -> None:
        """Only once the folder has stayed the same between two calls, since a copy may be under way."""
        before, self._seen = self._seen, self._stamp()
        if self._seen != before or self._seen == self._tried:
            return
        self._tried = self._seen
        try:
            self._load()
            log.warning("Now serving the new %s.", self._path)
        except (AdaposeError, OSError) as error:
            log.error("%s The model from before stays.", error)
            self.status = self.status.model_copy(update={"problem": str(error)})

    def _load(self) -> None:
        self.tracker = Tracker(Model(self._path), self._source)
        card = self.tracker.card
        self.status = ModelStatus(
            name=self._path.resolve().name,
            network=card.network,
            csi_shape=card.front_end.shape,
            image_size=card.image_size,
            joints=JOINT_NAMES,
            simulated=card.is_simulated,
            adaptations=sum(run.command == "adapt" and not run.was_undone for run in card.history),
            loaded_at=time.time(),
            problem=None,
        )

    def _stamp(self) -> list[tuple[int, int, int]]:
        try:
            files = [(self._path / name).stat() for name in (CARD_FILE, GRAPH_FILE)]
        except OSError:
            return []
        return [(file.st_ino, file.st_size, file.st_mtime_ns) for file in files]
