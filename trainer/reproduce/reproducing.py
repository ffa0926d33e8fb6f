"""`reproduce`: every experiment for every seed, then the tables."""

import shutil
from contextlib import ExitStack
from pathlib import Path

from adapose.errors import AdaposeError, choose
from adapose.locks import held
from adapose.outputs import new_file, remove_folder
from adapose.progress import stderr
from adapose.session import Session, find_sessions
from adapose.trainer.data.extraction import digest, require_labels, shared_image_size
from adapose.trainer.loop.cluster import local_cluster, process_count, threads_for
from adapose.trainer.methods import METHODS
from adapose.trainer.networks import NETWORKS
from adapose.trainer.reproduce import mmfi
from adapose.trainer.reproduce.experiments import SCENE_SPLITS, paper_tables
from adapose.trainer.reproduce.ledger import Ledger
from adapose.trainer.reproduce.markdown import as_markdown
from adapose.trainer.reproduce.running import Runner

TABLES_FILE = "tables.md"


def reproduce(
    sessions_a: Path | str,
    sessions_b: Path | str | None,
    out: Path | str,
    *,
    network: str | None = None,
    quick: bool = False,
    seeds: int = 3,
    updates: int | None = None,
    protocol: int = 3,
    device: str = "auto",
) -> str:
    """The paper's Tables I to IV for two scenes; or, without `sessions_b`, MM-Fi's splits under `protocol`.

    Returns the tables as Markdown, which `out` also holds. Called again, it goes on where it stopped.
    """
    network, folder, cluster = network or ("wpnet-small" if quick else "wpnet"), Path(out), local_cluster(device)
    choose("network", network, NETWORKS)
    if process_count() > 1:
        raise AdaposeError("`reproduce` runs in one process. Start it without torchrun.")
    if sessions_b is None:
        scenes = {mmfi.NAME: _mmfi_sessions(sessions_a, protocol)}
        tables, splits = mmfi.tables(network, protocol), mmfi.splits(protocol)
    else:
        scenes = _two_scenes(sessions_a, sessions_b)
        tables, splits = paper_tables(network), dict(SCENE_SPLITS)
    data = " ".join(map(digest, scenes.values()))
    recipe = NETWORKS[network].recipe
    defaults = repr(([method.defaults for method in METHODS.values()], recipe.method_settings, recipe.quick_updates))
    options = {"network": network, "--quick": quick, "updates": updates, "protocol": protocol}
    settings = {"sessions": data, **{name: str(value) for name, value in options.items()}, "defaults": defaults}

    experiments = list(dict.fromkeys(row.experiment for table in tables for row in table.rows))
    runs = {f"{experiment}, seed {seed}": (experiment, seed) for seed in range(seeds) for experiment in experiments}
    with held(folder.resolve()), threads_for(NETWORKS[network]), ExitStack() as files:
        is_new = not folder.exists()
        ledger = Ledger.open(folder, settings)
        runner = Runner(scenes, splits, folder / "unfinished", cluster, quick, updates, files)
        for number, (name, (experiment, seed)) in enumerate(runs.items(), 1):
            if name not in ledger.results:
                stderr.print(f"Run {number} of {len(runs)}")
                try:
                    ledger.results[name] = runner.run(experiment, seed)
                except AdaposeError:
                    if is_new and not ledger.results:  # it would only be in the way once the sessions are put right
                        files.close()
                        remove_folder(folder)
                    raise
                ledger.save(folder)
        files.close()
        shutil.rmtree(runner.folder, ignore_errors=True)

    results = {each: [ledger.results[name] for name, run in runs.items() if run[0] == each] for each in experiments}
    text = "\n".join([_preface(scenes, seeds, quick, updates), *(as_markdown(table, results) for table in tables)])
    with new_file(folder / TABLES_FILE, overwrite=True) as draft:
        draft.write_text(text, encoding="utf-8")
    return text


def _two_scenes(sessions_a: Path | str, sessions_b: Path | str) -> dict[str, list[Session]]:
    scenes = {"A": find_sessions([sessions_a]), "B": find_sessions([sessions_b])}
    require_labels([*scenes["A"], *scenes["B"]])
    if len(sizes := {shared_image_size(sessions) for sessions in scenes.values()}) > 1:
        raise AdaposeError(
            f"The scenes have pictures of {' and '.join(map(str, sizes))}, so one's poses cannot be scored in the "
            "other. Record both at one size."
        )
    for session in (*scenes["A"], *scenes["B"]):
        if session.shape != scenes["A"][0].shape:
            raise AdaposeError(f"{session.path} has {session.shape} CSI, unlike the first session. Leave it out.")
    return scenes


def _mmfi_sessions(tree: Path | str, protocol: int) -> list[Session]:
    actions = choose("protocol", str(protocol), {str(number): each for number, each in mmfi.PROTOCOLS.items()})
    sessions = [session for session in find_sessions([tree]) if session.info.study.action in actions]
    mmfi.check_studies([session.info.study for session in sessions], protocol)
    require_labels(sessions)
    return sessions


def _preface(scenes: dict[str, list[Session]], seeds: int, quick: bool, updates: int | None) -> str:
    is_simulated = any(session.is_simulated for sessions in scenes.values() for session in sessions)
    sentences = [
        "**SIMULATED data.**" * is_simulated,
        f"Sessions: {', '.join(f'{len(sessions)} of {name}' for name, sessions in scenes.items())}.",
        f"Mean ± standard deviation of {seeds} seeds." if seeds > 1 else "One seed.",
        "`--quick`: less data and far fewer epochs than the recipe's." * quick,
        f"Each run has only {updates} updates." * bool(updates),
        "Each row is its own run's last state; nothing was selected. Errors are in torsos.",
        mmfi.NOT_COMPARABLE * (mmfi.NAME in scenes),
    ]
    return " ".join(filter(None, sentences)) + "\n"
