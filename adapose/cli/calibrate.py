from pathlib import Path

from adapose.cli.options import Camera, Seconds, Sources
from adapose.cli.recording_display import recording_display
from adapose.cli.reports import print_adaptation
from adapose.cli.terminal import say
from adapose.errors import AdaposeError
from adapose.link.address import find_router
from adapose.routine import ROUTINE_S
from adapose.settings import load_settings
from adapose.workflows import calibration


def calibrate(
    model: Path,
    /,
    *,
    out: Path,
    router: str | None = None,
    camera: Camera = None,
    seconds: Seconds = ROUTINE_S,
    camera_delay: float | None = None,
    backend: str = "hrnet",
    checkpoint: Path | None = None,
    source: Sources = (),
    discard_video: bool = False,
    overwrite: bool = False,
) -> None:
    """Adapt a model to this room: follow the prompts for two minutes, and the rest is done for you.

    Args:
        model: The trained model.
        out: The model folder to create. The recording is kept beside it.
        router: The receiver, as HOST[:PORT]. Default: from adapose.toml.
        camera: An index, a stream URL or a video file. Default: from adapose.toml.
        seconds: How long to record.
        camera_delay: How late the camera's frames are, in milliseconds. Default: measured, or else as last time.
        backend: The pose model, as for `label`.
        checkpoint: Its weights, as for `label`.
        source: The sessions of the model's own room, if it has no sample of them. May be repeated.
        discard_video: Delete the video once a better model is made.
        overwrite: Replace the model at --out, if the new one beats the baselines.
    """
    if (chosen := camera or load_settings().camera) in (None, "none"):
        raise AdaposeError("Calibrating needs a camera. Pass --camera with an index from `adapose record --check`.")
    adapted, session = calibration.calibrate(
        model,
        out,
        find_router(router),
        str(chosen),
        seconds=seconds,
        camera_delay_ms=camera_delay,
        backend=backend,
        checkpoint=checkpoint,
        source=source,
        discard_video=discard_video,
        overwrite=overwrite,
        display=recording_display(guided=True),
    )
    say(f"{session.path}: the recording, {'with' if session.video_path.exists() else 'without'} its video")
    print_adaptation(adapted)
