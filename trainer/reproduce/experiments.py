"""What is run for each row of each table."""

from typing import NamedTuple

from adapose.trainer.data.splits import by_recording, by_shuffled_frames

LEAK_FREE, SHUFFLED = "held-out recordings", "shuffled frames"
SCENE_SPLITS = {LEAK_FREE: by_recording, SHUFFLED: by_shuffled_frames}
LABEL_SHARES = {("A", "B"): 0.01, ("B", "A"): 0.001}
_BOTH_TERMS = "feature_weight", "output_weight"
COMPANIONS = {"wpnet": "wisppn", "wpnet-small": "wisppn-small"}


class Experiment(NamedTuple):
    """Train on one part of `source`; adapt, if there is a `method`, on the same part of `target`; score on the rest."""

    network: str
    source: str
    target: str
    split: str = LEAK_FREE
    method: str | None = None
    label_share: float = 0
    switched_off: tuple[str, ...] = ()
    """The method's settings that are zero."""

    def __str__(self) -> str:
        trained = f"{self.network} on {self.source}, {self.split}"
        if not self.method:
            return trained + f", scored on {self.target}" * (self.target != self.source)
        without = "".join(f" without {name}" for name in self.switched_off)
        return f"{trained}, {self.method}{without} to {self.target} with {self.label_share:.1%} of labels"


class Row(NamedTuple):
    cells: tuple[str, ...]
    experiment: Experiment
    control: str = "model"
    """Which of the comparison's scores it shows."""


class Table(NamedTuple):
    title: str
    headings: tuple[str, ...]
    rows: list[Row]


def with_controls(cells: tuple[str, ...], experiment: Experiment, of: str = "") -> list[Row]:
    return [
        Row((*cells, "Constant pose"), experiment, "constant_pose"),
        Row((*cells, f"Shuffled CSI{of}"), experiment, "shuffled_csi"),
    ]


def paper_tables(network: str) -> list[Table]:
    return [
        Table("I. In one room", ("Scene", "Split by", ""), _same_room(network)),
        Table("II. A few labels from the new room", ("Task", ""), _new_room(network, has_labels=True)),
        Table("III. No labels from the new room", ("Task", ""), _new_room(network, has_labels=False)),
        Table("IV. Ablation, A to B", ("B's labels", "Consistency"), _ablation(network)),
    ]


def _same_room(network: str) -> list[Row]:
    rows = []
    for scene in "AB":
        rows.append(Row((scene, SHUFFLED, network), Experiment(network, scene, scene, SHUFFLED)))
        rows.append(Row((scene, LEAK_FREE, network), honest := Experiment(network, scene, scene)))
        rows += with_controls((scene, LEAK_FREE), honest)
    return rows


def _new_room(network: str, has_labels: bool) -> list[Row]:
    """With labels, the paper's plain networks are fine-tuned on them; without, they are left as trained."""
    methods = {"mmd": "MMD", "dann": "DANN", "lirr": "LIRR"} if has_labels else {"mmd": "MMD", "dann": "DANN"}
    rows = []
    for (source, target), share in LABEL_SHARES.items():
        task = f"{source} to {target}" + f", {share:.1%}" * has_labels
        plain = Experiment(network, source, target, LEAK_FREE, "finetune" if has_labels else None, share * has_labels)
        for name in filter(None, (COMPANIONS.get(network), network)):
            rows.append(
                Row((task, f"{name}, {'fine-tuned' if has_labels else 'unadapted'}"), plain._replace(network=name))
            )
        # Not in the paper. Merely seeing the new room's CSI moves the statistics that the network normalises by.
        rows.append(Row((task, "+ new CSI, no loss on it"), plain._replace(method="adapose", switched_off=_BOTH_TERMS)))
        for method, name in (methods | {"adapose": "AdaPose"}).items():
            rows.append(Row((task, f"+ {name}"), plain._replace(method=method)))
        rows += with_controls((task,), rows[-1].experiment, of=" (AdaPose)")
    return rows


def _ablation(network: str) -> list[Row]:
    terms = {"neither": _BOTH_TERMS, "features": ("output_weight",), "outputs": ("feature_weight",), "both": ()}
    return [
        Row((labels, term), Experiment(network, "A", "B", LEAK_FREE, "adapose", share, off))
        for share, labels in [(0, "none"), (LABEL_SHARES["A", "B"], f"{LABEL_SHARES['A', 'B']:.0%}")]
        for term, off in terms.items()
    ]
