"""The routes."""

import mimetypes
from importlib.metadata import version
from pathlib import Path
from time import time as unix_time
from typing import Annotated

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Query, Request, Response, WebSocket
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from adapose.server.messages import Health, LinkStatus, ModelStatus, PoseMessage, ReplayControl, ReplayStatus
from adapose.server.metrics import Metrics
from adapose.server.pipeline import Pipeline
from adapose.server.served_model import ServedModel
from adapose.server.sources import Replay

_STREAMS = "WebSockets: /ws/poses sends each PoseMessage; /ws/status and /ws/signal feed the page."


def create_app(pipeline: Pipeline) -> FastAPI:
    # FastAPI's documentation pages load scripts from the internet, so only /openapi.json is served.
    app = FastAPI(
        title="adapose",
        version=version("adapose"),
        description=_STREAMS,
        lifespan=lambda app: pipeline.running(),
        generate_unique_id_function=lambda route: route.name,
        docs_url=None,
        redoc_url=None,
        max_body_size=1024,
        exception_handlers={RequestValidationError: _refuse_invalid},
    )
    app.add_middleware(_HeadAsGet)
    metrics = Metrics(pipeline)

    async def chosen(
        model: Annotated[int, Query(description="1 for the model given as --against.")] = 0,
    ) -> ServedModel:
        if not 0 <= model < len(pipeline.models):
            raise HTTPException(404, f"There is no model {model}: `adapose serve` was given {len(pipeline.models)}.")
        return pipeline.models[model]

    @app.get("/api/pose")
    async def latest_pose(served: Annotated[ServedModel, Depends(chosen)]) -> PoseMessage:
        return served.poses.latest

    @app.get("/api/model")
    async def model_status(served: Annotated[ServedModel, Depends(chosen)]) -> ModelStatus:
        return served.status

    @app.get("/api/link")
    async def link_status() -> LinkStatus:
        return pipeline.link

    @app.get("/api/health", responses={503: {"model": Health}})
    async def health(response: Response) -> Health:
        """Whether packets arrive, and every model can use them."""
        verdict = pipeline.health()
        response.status_code = 200 if verdict.ok else 503
        return verdict

    @app.get("/api/time")
    async def server_time() -> float:
        """The server's Unix time, against which a client can tell the age of a pose from its `sent_at`."""
        return unix_time()

    @app.get("/metrics", response_class=PlainTextResponse)
    async def prometheus_metrics() -> bytes:
        return metrics.text()

    @app.websocket("/ws/poses")
    async def every_pose(viewer: WebSocket, served: Annotated[ServedModel, Depends(chosen)]) -> None:
        await served.poses.serve(viewer)

    app.add_api_websocket_route("/ws/status", pipeline.statuses.serve)
    app.add_api_websocket_route("/ws/signal", pipeline.signal.serve)
    if pipeline.replay:
        app.include_router(_replay_routes(pipeline.replay))
    mimetypes.add_type("text/javascript", ".js")  # Windows's registry may say otherwise
    app.mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True))
    return app


class _HeadAsGet:
    """Answers HEAD wherever GET is answered, which FastAPI does not. Uvicorn leaves the body out."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._app({**scope, "method": "GET"} if scope.get("method") == "HEAD" else scope, receive, send)


async def _refuse_invalid(request: Request, error: RequestValidationError) -> Response:
    """FastAPI's own answer repeats the input, and fails where that is NaN."""
    return JSONResponse(
        {"detail": [{key: each[key] for key in ("type", "loc", "msg")} for each in error.errors()]}, 422
    )


def _replay_routes(replay: Replay) -> APIRouter:
    routes = APIRouter(prefix="/api/replay")

    @routes.get("")
    async def replay_status() -> ReplayStatus:
        return replay.transport()

    @routes.post("")
    async def control_replay(wish: ReplayControl) -> ReplayStatus:
        """Play, pause or jump, for all viewers."""
        replay.control(wish)
        return replay.transport()

    if replay.footage.has_video():

        @routes.get("/frame", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}, 204: {}})
        def video_frame(time: Annotated[float, Query(allow_inf_nan=False)]) -> Response:
            """The frame nearest to a time of the session. 204 where there is none."""
            jpeg = replay.footage.jpeg_at(time)
            return Response(jpeg, 200 if jpeg else 204, media_type="image/jpeg")

    return routes
