"""`inspect --picture`: what the radio and the camera saw, on one time axis."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.lib.stride_tricks import sliding_window_view

from adapose.arrays import Floats
from adapose.collector.alignment.signals import BINS_PER_STEP, amplitude_series, watch_video
from adapose.errors import AdaposeError, choose
from adapose.frontend import STEP_NS
from adapose.frontend.bands import doppler_power
from adapose.outputs import new_result
from adapose.progress import progress
from adapose.session import Session
from adapose.text import printable

COLUMNS = 1500
_SAMPLE_S = STEP_NS / BINS_PER_STEP / 1e9
_WINDOW = 32  # samples in each Doppler spectrum


def plot_session(session: Session, out: Path, *, overwrite: bool = False) -> None:
    choose("picture format", out.suffix.lower(), dict.fromkeys([".png", ".svg", ".pdf"]))
    with new_result(out, overwrite=overwrite) as draft, progress("Drawing", None):
        packets_s = session.packet_time_ns() / 1e9
        if len(packets_s) < 2 or not (columns := _columns(session, packets_s[0], packets_s[-1])):
            raise AdaposeError(f"{session.path} has too little CSI to draw.")
        amplitudes, doppler_db = columns
        figure = Figure(figsize=(13, 7.5), layout="constrained")
        waterfall, doppler, motion = figure.subplots(3, sharex=True, height_ratios=[3, 3, 2])
        figure.suptitle(printable(f"{session.path} ({session.source})"), parse_math=False)

        span = packets_s[0], packets_s[-1]
        change = amplitudes - np.nanmedian(amplitudes, axis=0)
        limit = np.nanpercentile(abs(change), 99)
        shown = waterfall.imshow(change.T, "RdBu_r", aspect="auto", extent=(*span, 0, session.shape.rx), origin="lower")
        shown.set_clim(-limit, limit)
        waterfall.set(ylabel="Tones of each antenna", yticks=np.arange(session.shape.rx) + 0.5)
        waterfall.set_yticklabels([str(antenna + 1) for antenna in range(session.shape.rx)])
        figure.colorbar(shown, label="Amplitude, less its median", pad=0.01)
        shown = doppler.imshow(doppler_db.T, "magma", aspect="auto", extent=(*span, 0, 0.5 / _SAMPLE_S), origin="lower")
        shown.set_clim(*np.nanpercentile(doppler_db, [5, 99.5]))
        doppler.set(ylabel="Doppler shift, Hz", ylim=(0, min(1 / _SAMPLE_S, session.packet_rate_hz) / 2))
        figure.colorbar(shown, label="dB", pad=0.01)

        motion.set(ylabel="Motion in the video", xlabel="Seconds", xlim=span, yticks=[])
        if session.video_path.exists():
            seen, _ = watch_video(session, skims=span[1] - span[0] > COLUMNS)  # a column is then over a second wide
            motion.fill_between(seen.time_s - (session.alignment.delay_ms or 0) / 1000, seen.level, linewidth=0)
            motion.set_ylim(0)
            motion.set_title(f"Camera delay {session.alignment}", loc="left", fontsize="medium")
        else:
            motion.text(0.5, 0.5, "No video", ha="center", transform=motion.transAxes)
        figure.savefig(draft, dpi=110)


def _columns(session: Session, start_s: float, end_s: float) -> tuple[Floats, Floats] | None:
    """Means of amplitude and spectrum in each column of the picture, so that memory does not grow with the session."""
    count = int(np.clip((end_s - start_s) / (STEP_NS / 1e9), 1, COLUMNS))
    sums, weights = None, np.zeros((count, 1))
    for time_s, values in amplitude_series(session, overlap=_WINDOW - 1):
        if len(values) < _WINDOW:
            continue
        windows = sliding_window_view(values, _WINDOW, axis=0)[::2]
        rows = np.hstack([windows[..., _WINDOW // 2], doppler_power(windows)])
        column = ((time_s[_WINDOW // 2 :: 2][: len(rows)] - start_s) / (end_s - start_s) * count).clip(0, count - 1)
        sums = np.zeros((count, rows.shape[1])) if sums is None else sums
        np.add.at(sums, column.astype(int), rows)
        np.add.at(weights, column.astype(int), 1)
    if sums is None:
        return None
    amplitudes, power = np.split(sums / np.where(weights, weights, np.nan), [-(_WINDOW // 2 + 1)], axis=1)
    return amplitudes, 10 * np.log10(power + 1e-12)
