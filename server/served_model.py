"""A model's folder, whose contents may be replaced while viewers watch."""

import logging
import time
from collections.abc import Sequence
from pathlib import Path

from adapose.errors import AdaposeError
from adapose.model import Model
from adapose.model.card import CARD_FILE, GRAPH_FILE
from adapose.packets import CsiShape
from adapose.server.broadcast import Broadcast
from adapose.server.messages import LinkStatus, ModelStatus
from adapose.server.sources import PacketSource
from adapose.server.tracker import Tracker
from adapose.skeleton import JOINT_NAMES
from adapose.text import distinct_names

log = logging.getLogger(__name__)


class ServedModel:
    tracker: Tracker
    status: ModelStatus

    def __init__(self, path: Path, source: PacketSource, beside: Sequence[Path]) -> None:
        """`beside` has the models that this one's name must tell it from."""
        self._path, self._source, self._beside = path.absolute(), source, beside
        self._loaded = self._seen = self._stamp()
        self._load(Model(path))
        self.poses = Broadcast(self.tracker.without_pose(source.status()))

    def reload_if_changed(self, link: LinkStatus) -> None:
        """Only once the folder has stayed the same between two calls, since a copy may be under way."""
        before, self._seen = self._seen, self._stamp()
        if self._seen != before or (self._seen == self._loaded and not self.status.problem):
            return
        try:
            model = Model(self._path)
            if link.csi_shape:
                model.card.front_end.check("The stream", CsiShape(*link.csi_shape))
            self._load(model)
        except (AdaposeError, OSError) as error:
            if str(error) != self.status.problem:
                log.error("%s The model from before stays.", error)
            self.status = self.status.model_copy(update={"problem": str(error)})
        else:
            self._loaded = self._seen
            log.warning("Now serving the new %s.", self._path)

    def _load(self, model: Model) -> None:
        self.tracker, card = Tracker(model, self._source), model.card
        self.status = ModelStatus(
            name=distinct_names([self._path, *self._beside])[0],
            network=card.network,
            csi_shape=card.front_end.shape,
            image_size=card.image_size,
            joints=JOINT_NAMES,
            simulated=card.is_simulated,
            adaptations=sum(run.command == "adapt" and not run.was_undone for run in card.history),
            adapt_command=self.tracker.adapt_command,
            loaded_at=time.time(),
            problem=None,
        )

    def _stamp(self) -> list[tuple[int, int, int]]:
        try:
            files = [(self._path / name).stat() for name in (CARD_FILE, GRAPH_FILE)]
        except OSError:
            return []
        return [(file.st_ino, file.st_size, file.st_mtime_ns) for file in files]
