"""`export`: a session in a format that other tools read."""

import glob
from pathlib import Path

from adapose.collector.coco_export import export_coco, export_pictures
from adapose.collector.log_export import export_log
from adapose.collector.npz_export import export_npz
from adapose.errors import AdaposeError, choose
from adapose.outputs import check_result_is_free, is_private_folder, new_result
from adapose.session import find_session

EXPORTERS = {".npz": export_npz, ".dat": export_log, ".json": export_coco}


def export_session(
    session: Path | str, out: Path | str, *, pictures: Path | str | None = None, overwrite: bool = False
) -> None:
    """Write the exchange .npz, an Atheros log (.dat) or COCO keypoints (.json). `pictures` gets the frames."""
    write = choose("output format", Path(out).suffix.lower(), EXPORTERS)
    opened = find_session(session)
    check_result_is_free(Path(out), overwrite=overwrite)
    if pictures:
        # Numbered pictures could be anybody's, so the folder must be one that an export made.
        earlier = ["[0-9]" * 7 + ".jpg"] if overwrite and is_private_folder(Path(pictures)) else []
        if earlier and Path(out).parent.resolve() == Path(pictures).resolve():
            earlier.append(glob.escape(Path(out).name))
        export_pictures(opened, Path(pictures), replaces=earlier)
    with new_result(Path(out), overwrite=overwrite) as draft:
        write(opened, draft)
        if opened.damage and opened.missing_packets == opened.shapes.total():
            raise AdaposeError(opened.damage)
