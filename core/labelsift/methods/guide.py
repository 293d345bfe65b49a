"""Which families of methods suit what the user has and wants."""

from dataclasses import dataclass

from labelsift.methods import catalogue as families

NOISES = ("unknown", "structured", "random")
GOALS = ("model", "data")


@dataclass(frozen=True)
class Advice:
    family: str
    why: str
    methods: tuple[str, ...]


def recommend(goal: str, noise: str, trusted: bool, annotators: bool) -> list[Advice]:
    """The most fitting first."""
    rules = {
        Advice(
            families.DEFAULTS,
            "It needs no choices, and gives both a model and corrected labels.",
            ("auto",),
        ): True,
        Advice(
            families.CHANNEL,
            "Trusted rows measure the confusions, even where a class is mostly mislabelled.",
            ("glc",),
        ): trusted and noise != "random",
        Advice(
            families.WEIGHTING,
            "Trusted rows teach a second model which labels to believe.",
            ("cleannet",),
        ): trusted,
        Advice(
            families.ANNOTATORS,
            "Annotators confuse classes in their own ways, and a layer for each can learn how.",
            ("crowd_layer",),
        ): annotators,
        Advice(
            families.CHANNEL,
            "One matrix describes classes that get confused, and the loss can undo it.",
            ("forward", "noise_adaptation"),
        ): noise == "structured" and goal == "model",
        Advice(
            families.PRUNING,
            "It names the rows to remove, and the rest suit any model.",
            ("confident_learning", "o2u"),
        ): goal == "data",
        Advice(
            families.CLEANSING,
            "It keeps every row, and gives each a new label.",
            ("pencil", "selfie"),
        ): goal == "data",
        Advice(
            families.LOSSES,
            "Random flips cancel out under a bounded loss, at no extra cost.",
            ("gce", "symmetric_loss"),
        ): noise != "structured" and goal == "model",
        Advice(
            families.CHOOSING,
            "Networks learn right labels first, so a small loss marks a row to trust.",
            ("co_teaching", "dividemix"),
        ): goal == "model",
    }
    return [advice for advice, fits in rules.items() if fits]
