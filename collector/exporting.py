"""`export`: a session in a format that other tools read."""

from pathlib import Path

from adapose.collector.coco_export import export_coco, export_pictures
from adapose.collector.log_export import export_log
from adapose.collector.npz_export import export_npz
from adapose.errors import choose
from adapose.outputs import check_file_is_free, new_file
from adapose.session import find_session

EXPORTERS = {".npz": export_npz, ".dat": export_log, ".json": export_coco}


def export_session(
    session: Path | str, out: Path | str, *, pictures: Path | str | None = None, overwrite: bool = False
) -> None:
    """Write the exchange .npz, an Atheros log (.dat) or COCO keypoints (.json). `pictures` gets the frames."""
    write = choose("output format", Path(out).suffix.lower(), EXPORTERS)
    opened = find_session(session)
    check_file_is_free(Path(out), overwrite=overwrite)
    if pictures:
        earlier = [Path(out).name, *(file.name for file in Path(pictures).glob("[0-9]" * 7 + ".jpg"))]
        export_pictures(opened, Path(pictures), replaces=earlier if overwrite else ())
    with new_file(Path(out), overwrite=overwrite) as draft:
        write(opened, draft)
        draft.chmod(0o600)
