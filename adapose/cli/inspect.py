from json import dumps
from pathlib import Path

from adapose.cli.reports import describe_loss, print_check, print_rows
from adapose.cli.terminal import say
from adapose.collector.inspecting import SessionReport, Stream, inspect_session
from adapose.errors import AdaposeError
from adapose.model.card import CARD_FILE, SOURCE_SAMPLE_FILE, Model
from adapose.progress import progress
from adapose.session import find_sessions
from adapose.session.comparison import differences

_MAX_GAPS = 12


def inspect(*paths: Path, json: bool = False, picture: Path | None = None, overwrite: bool = False) -> None:
    """Say what sessions hold and whether they are fit to train on, or describe a model.

    Args:
        paths: Sessions or folders of them, which are also compared; or one model.
        json: Print everything as JSON.
        picture: Draw one session's CSI, Doppler and video motion into this .png.
        overwrite: Replace the picture if it exists.
    """
    if len(paths) == 1 and (paths[0] / CARD_FILE).exists():
        model = Model(paths[0])
        if json:
            say(model.card.model_dump_json(indent=2))
        else:
            _describe_model(model)
        return
    sessions = find_sessions(paths)
    if picture:
        from adapose.collector.plotting import plot_session  # matplotlib is slow to import

        if len(sessions) > 1:
            raise AdaposeError(f"--picture draws one session. Name it, such as {sessions[0].path}.")
        plot_session(sessions[0], picture, overwrite=overwrite)
    reports, odd = [], differences(sessions)
    with progress("Inspecting", len(sessions)) as advance:
        for session in sessions:
            reports.append(inspect_session(session))
            advance(1)
    if json:
        say(dumps({"sessions": [report.model_dump(mode="json") for report in reports], "differences": odd}, indent=2))
        return
    for report in reports:
        _describe_session(report)
    if len(reports) > 1:
        say(f"{sum(report.is_fit_to_train for report in reports)} of {len(reports)} sessions are fit to train on.")
        say("\n".join(odd) or "None differs from the rest in its radio set-up or camera view.")


def _describe_session(report: SessionReport) -> None:
    info, labels, frames = report.info, report.labels, report.frames
    say(f"{report.path} ({info.source}, {info.origin}, {info.created.astimezone():%Y-%m-%d %H:%M})")
    rows = {
        "Study": ", ".join(f"{name} {value}" for name, value in info.study if value),
        "Packets": _rate(report.packets) + ", at nominal times" * info.has_nominal_times,
        "Shapes": ", ".join(f"{count} of {shape}" for shape, count in report.shapes.items()),
        "Channel": info.channel_mhz and f"{info.channel_mhz} MHz",
        "Routers": info.routers,
        "Lost": report.clocks and describe_loss(report.lost_before_router, report.lost_after_router),
        "Clock": "\n".join(f"within {fit.error_ms:.2f} ms, drift {fit.drift_ppm:z.0f} ppm" for fit in report.clocks),
        "Frames": frames.count and f"{_rate(frames)}; {report.paired_frames} paired with CSI",
        "Camera": info.camera and f"{info.camera}, {info.image_size}" + ", video deleted" * (not report.has_video),
        "Camera delay": (info.camera or report.camera_delay_ms is not None) and report.shapes and report.alignment,
        "Labels": labels and labels.frames_in_words,
        "Joints": labels and info.camera and labels.joints_in_words,
        "Labelled by": labels and labels.made_by,
        "Gaps": "\n".join(_gaps(report)) or "none",
        "Caution": "\n".join(report.cautions),
        "Verdict": "\n".join([f"{'Fit' if report.is_fit_to_train else 'NOT fit'} to train on.", *report.problems]),
    }
    print_rows(rows)
    say()


def _rate(stream: Stream) -> str:
    if not stream.rate_hz:
        return f"{stream.count}, with no rate" if stream.count else "none"
    return f"{stream.count} in {stream.seconds:.1f} s, {stream.rate_hz:.1f} a second"


def _gaps(report: SessionReport) -> list[str]:
    """What the recorder noticed and what the data lacks, in order of time."""
    gaps = [(gap.time_ns / 1e9, gap.cause) for gap in report.gaps]
    for name, stream in ("CSI", report.packets), ("frames", report.frames):
        gaps += [(start_s, f"No {name} for {seconds:.1f} s.") for start_s, seconds in stream.breaks]
    lines = [f"at {time_s:.1f} s: {cause}" for time_s, cause in sorted(gaps)]
    return lines[:_MAX_GAPS] + [f"and {len(lines) - _MAX_GAPS} more; see --json"] * (len(lines) > _MAX_GAPS)


def _describe_model(model: Model) -> None:
    card, spec = model.card, model.card.front_end
    say(f"{model.path} (model{', learned from SIMULATED data' * card.is_simulated})")
    kind = "CSI" if spec.uses_phase else "amplitudes"
    runs = (
        f"{run.finished:%Y-%m-%d} {run.command}, "
        + ("no change" if run.was_undone else f"{run.labelled_steps} labelled steps")
        for run in card.history
    )
    rows = {
        "Network": card.network,
        "Input": f"{spec.shape} {kind}, {spec.packet_rate_hz:.0f} packets a second",
        "Output": f"17 joints in {card.image_size} pixels",
        "Rooms": len(card.rooms) if card.other_rooms else None,
        "History": "\n".join(runs),
        "Privacy": (model.path / SOURCE_SAMPLE_FILE).exists()
        and "It holds features and poses of the people it was trained on. `adapose share` makes a copy without.",
    }
    print_rows(rows)
    print_check(model)
