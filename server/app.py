"""The routes."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from fastapi import FastAPI, WebSocket, WebSocketDisconnect
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field

from adapose.model import ModelCard
from adapose.server.access import Guard
from adapose.server.broadcast import Broadcast
from adapose.server.tracker import PoseMessage, Tracker
from adapose.skeleton import JOINT_NAMES


class ModelSummary(BaseModel):
    network: str
    csi_shape: str
    image_size: tuple[int, int]
    joints: list[str]
    simulated: bool = Field(description="Whether the model learned from simulated data.")


def create_app(card: ModelCard, tracker: Tracker, token: str | None) -> FastAPI:
    broadcast = Broadcast()

    @asynccontextmanager
    async def tracking(app: FastAPI) -> AsyncIterator[None]:
        loop, stop = asyncio.get_running_loop(), threading.Event()

        def publish(message: PoseMessage) -> None:
            loop.call_soon_threadsafe(broadcast.publish, message)

        thread = threading.Thread(target=tracker.run, args=(publish, stop), name="tracker", daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    # FastAPI's documentation pages load scripts from the internet, so only /openapi.json is served.
    app = FastAPI(title="adapose", lifespan=tracking, docs_url=None, redoc_url=None)
    app.add_middleware(Guard, token=token)

    @app.get("/api/pose")
    async def latest_pose() -> PoseMessage:
        return broadcast.latest

    @app.get("/api/model")
    async def model_summary() -> ModelSummary:
        return ModelSummary(
            network=card.network,
            csi_shape=str(card.front_end.shape),
            image_size=card.image_size,
            joints=JOINT_NAMES,
            simulated=card.is_simulated,
        )

    @app.websocket("/ws/poses")
    async def every_pose(viewer: WebSocket) -> None:
        await viewer.accept()
        # Starlette raises RuntimeError for a send after the close that a shutdown starts.
        with broadcast.subscribe() as waiting, suppress(WebSocketDisconnect, RuntimeError):
            while True:
                await viewer.send_text(await waiting.get())

    app.mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True))
    return app
