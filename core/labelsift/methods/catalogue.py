"""The one table of methods. The menus, the docs' table and the common tests come from it."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

from labelsift.base.errors import InputError, check_choice, listed
from labelsift.methods import (
    channel,
    cleannet,
    cleansing,
    curricula,
    dividemix,
    ensembles,
    losses,
    meta,
    peers,
    plain,
    pruning,
    regularisers,
)
from labelsift.methods.method import Method, Setting


@dataclass(frozen=True)
class MethodInfo:
    name: str
    title: str
    family: str
    idea: str
    paper: str
    piece: type[Method]
    needs: tuple[str, ...] = ()  # options of `fit` that it cannot do without
    can_use: tuple[str, ...] = ()  # and those that it does better with
    wraps: bool = False  # it only cleans or weights rows, so any scikit-learn classifier will do
    adapted: str = ""  # how it departs from the paper

    @property
    def settings(self) -> dict[str, Setting]:
        return {own.name: own.metadata["setting"] for own in fields(self.piece) if own.metadata}

    @property
    def source(self) -> str:
        return f"Adapted from {self.paper}: {self.adapted}." if self.adapted else self.paper

    def checked(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        for name, value in settings.items():
            if (own := self.settings.get(name)) is None:
                known = f"Its settings are {listed(self.settings)}." if self.settings else ""
                raise InputError(
                    f"'{self.name}' has no setting '{name}'. {known or 'It has none.'}"
                )
            if own.options:
                check_choice(name, value, own.options)
                continue
            whole = isinstance(own.default, int)
            numeric = isinstance(value, Integral if whole else Real)
            if not (numeric and own.low <= value <= own.high):
                raise InputError(
                    f"'{name}' must be a {'whole ' * whole}number from {own.low:g} to "
                    f"{own.high:g}, not {value!r}."
                )
        return dict(settings)


BASELINE, TRUSTED = "cross_entropy", ("trusted",)
PRUNING, CHANNEL, CLEANSING = "Pruning", "Noisy channel", "Label cleansing"
CHOOSING, WEIGHTING, LOSSES = "Sample choosing", "Importance weighting", "Robust losses"
META, REGULARISERS, ENSEMBLES = "Meta learning", "Regularisers", "Ensembles"
DEFAULTS = "Baseline and default"

# fmt: off
_TABLE = [
    MethodInfo(
        BASELINE, "Plain training", DEFAULTS,
        "Cross-entropy on the labels as they are.",
        "The baseline", plain.CrossEntropy, wraps=True,
    ),
    MethodInfo(
        "auto", "labelsift", DEFAULTS,
        "Train on what the default detector believes each row's true class to be.",
        "Our own", plain.Auto, can_use=TRUSTED, wraps=True,
    ),
    MethodInfo(
        "confident_learning", "Confident learning", PRUNING,
        "Prune the rows that confident learning flags, reweight the classes, and refit.",
        "Northcutt, Jiang and Chuang 2021", pruning.PruneAndReweight, wraps=True,
    ),
    MethodInfo(
        "cl_co_teaching", "Confident learning, then Co-teaching", PRUNING,
        "Prune by confident learning, and let Co-teaching deal with what is left.",
        "Northcutt, Jiang and Chuang 2021", pruning.PruneAndCoTeach,
        adapted="the default detector estimates the noise that pruning left",
    ),
    MethodInfo(
        "o2u", "O2U-Net", PRUNING,
        "Swing the learning rate up and down, and drop the rows whose loss stays highest.",
        "Huang, Qu, Jia and Zhao 2019", pruning.O2U, wraps=True,
        adapted="four cycles at the usual batch size; the last stage starts from new weights",
    ),
    MethodInfo(
        "forward", "Forward correction", CHANNEL,
        "Pass the prediction through the transition matrix before comparing it with the label.",
        "Patrini, Rozza, Menon, Nock and Qu 2017", channel.Forward,
        adapted="the matrix is the default detector's, unless estimate is 'anchors'",
    ),
    MethodInfo(
        "backward", "Backward correction", CHANNEL,
        "Weight each class's loss by the inverse matrix, which makes the loss unbiased.",
        "Patrini, Rozza, Menon, Nock and Qu 2017", channel.Backward,
        adapted="the matrix is found as for forward; no class's loss in a batch may go below zero",
    ),
    MethodInfo(
        "glc", "Gold loss correction", CHANNEL,
        "Measure the transition matrix on trusted rows, then correct the loss of the others.",
        "Hendrycks, Mazeika, Wilson and Gimpel 2018", channel.Glc, needs=TRUSTED,
    ),
    MethodInfo(
        "noise_adaptation", "Noise adaptation layer", CHANNEL,
        "Learn the transition matrix as one more layer, which prediction leaves out.",
        "Goldberger and Ben-Reuven 2017", channel.NoiseAdaptation,
        adapted="the layer starts from smoothed counts after a short warm-up, and learns slowly",
    ),
    MethodInfo(
        "bootstrap_soft", "Soft bootstrapping", CLEANSING,
        "Mix the network's own probabilities into each target.",
        "Reed, Lee, Anguelov, Szegedy, Erhan and Rabinovich 2015", cleansing.BootstrapSoft,
    ),
    MethodInfo(
        "bootstrap_hard", "Hard bootstrapping", CLEANSING,
        "Mix the network's own first choice into each target.",
        "Reed, Lee, Anguelov, Szegedy, Erhan and Rabinovich 2015", cleansing.BootstrapHard,
    ),
    MethodInfo(
        "pencil", "PENCIL", CLEANSING,
        "Treat each label as a distribution, and learn it by gradient descent too.",
        "Yi and Wu 2019", cleansing.Pencil,
        adapted="alpha and the label step are scaled to the number of classes and of epochs",
    ),
    MethodInfo(
        "selfie", "SELFIE", CLEANSING,
        "Keep the rows of small loss, and relabel those whose prediction never wavers.",
        "Song, Kim and Lee 2019", cleansing.Selfie,
        adapted="one restart, and a warm-up and a history that are shares of the run",
    ),
    MethodInfo(
        "decoupling", "Decoupling", CHOOSING,
        "Two networks learn only from the rows on which they disagree.",
        "Malach and Shalev-Shwartz 2017", peers.Decoupling,
        adapted="each network warms up on its own half of the rows",
    ),
    MethodInfo(
        "co_teaching", "Co-teaching", CHOOSING,
        "Each of two networks learns from the rows on which the other's loss is small.",
        "Han, Yao, Yu, Niu, Xu, Hu, Tsang and Sugiyama 2018", peers.CoTeaching,
    ),
    MethodInfo(
        "co_teaching_plus", "Co-teaching+", CHOOSING,
        "Co-teaching among the rows on which the two networks disagree.",
        "Yu, Han, Yao, Niu, Tsang and Sugiyama 2019", peers.CoTeachingPlus,
        adapted="a step is scaled by the share of rows that disagree",
    ),
    MethodInfo(
        "mentornet", "MentorNet", CHOOSING,
        "A mentor weights each row by its loss and by how far training has come.",
        "Jiang, Zhou, Leung, Li and Fei-Fei 2018", curricula.MentorNet, can_use=TRUSTED,
        adapted="the learned mentor is a small MLP, and a weight below a half counts as 0",
    ),
    MethodInfo(
        "curriculumnet", "CurriculumNet", CHOOSING,
        "Start with the densest part of each class, and add the outskirts at a lower weight.",
        "Guo, Huang, Zhang, Zhuang, Dong, Scott and Huang 2018", curricula.CurriculumNet,
        wraps=True,
        adapted="density is counted in the inputs, and batches are not balanced by subset",
    ),
    MethodInfo(
        "dividemix", "DivideMix", CHOOSING,
        "Split rows by loss into labelled and unlabelled, and learn from both by MixMatch.",
        "Li, Socher and Hoi 2020", dividemix.DivideMix,
        adapted="jitter stands in for image augmentation, mixing is milder, and the prior is the "
        "labels' own and not uniform",
    ),
    MethodInfo(
        "cleannet", "CleanNet", WEIGHTING,
        "Learn what each class looks like from verified rows, and weight rows by their likeness.",
        "Lee, He, Zhang and Yang 2018", cleannet.CleanNet, needs=TRUSTED, wraps=True,
        adapted="smaller encoders; a trusted row also counts as wrong for every other class",
    ),
    MethodInfo(
        "symmetric_loss", "Symmetric loss", LOSSES,
        "A loss that sums to a constant over the labels, so even noise moves no minimum.",
        "Charoenphakdee, Lee and Sugiyama 2019", losses.SymmetricLoss,
        adapted="made for any number of classes, unbalanced, and warmed up with cross-entropy",
    ),
    MethodInfo(
        "dmi", "L_DMI", LOSSES,
        "Maximise the determinant of the joint of labels and predictions.",
        "Xu, Cao, Kong and Wang 2019", losses.Dmi,
        adapted="large stratified batches, and the last epoch in place of a chosen checkpoint",
    ),
    MethodInfo(
        "sce", "Symmetric cross-entropy", LOSSES,
        "Add the cross-entropy with label and prediction swapped, which is bounded.",
        "Wang, Ma, Chen, Luo, Yi and Bailey 2019", losses.Sce,
        adapted="alpha grows with the number of classes, as it does between the paper's data sets",
    ),
    MethodInfo(
        "gce", "Generalised cross-entropy", LOSSES,
        "Shrink the gradient of each row by how unlikely its label seems.",
        "Zhang and Sabuncu 2018", losses.Gce,
    ),
    MethodInfo(
        "mlnt", "MLNT", META,
        "Seek weights that still agree with a teacher after a trial step on wrong labels.",
        "Li, Wong, Zhao and Kankanhalli 2019", meta.Mlnt,
        adapted="first order, with two label sets and one round",
    ),
    MethodInfo(
        "dropout", "Dropout", REGULARISERS,
        "Drop inputs and hidden units at random.",
        "Srivastava, Hinton, Krizhevsky, Sutskever and Salakhutdinov 2014", regularisers.Dropout,
    ),
    MethodInfo(
        "label_smoothing", "Label smoothing", REGULARISERS,
        "Spread a part of each target over all classes.",
        "Szegedy, Vanhoucke, Ioffe, Shlens and Wojna 2016", regularisers.LabelSmoothing,
    ),
    MethodInfo(
        "mixup", "mixup", REGULARISERS,
        "Train on blends of two rows and of their labels.",
        "Zhang, Cissé, Dauphin and Lopez-Paz 2018", regularisers.Mixup,
    ),
    MethodInfo(
        "limit", "LIMIT", REGULARISERS,
        "The classifier never sees a label: a second network predicts its gradient.",
        "Harutyunyan, Reing, Ver Steeg and Galstyan 2020", regularisers.Limit,
        adapted="the second network warms up with cross-entropy, and nothing stops early",
    ),
    MethodInfo(
        "elr", "Early-learning regularisation", REGULARISERS,
        "Pull each prediction towards its own past, from before wrong labels were learnt.",
        "Liu, Niles-Weed, Razavian and Fernandez-Granda 2020", regularisers.Elr,
    ),
    MethodInfo(
        "bagging", "Bagging", ENSEMBLES,
        "Average models that each trained on a random draw of the rows.",
        "Breiman 1996", ensembles.Bagging, wraps=True,
    ),
    MethodInfo(
        "boosting", "Boosting", ENSEMBLES,
        "Each model attends to the rows that the last one missed. A warning, under noise.",
        "Freund and Schapire 1997", ensembles.Boosting, wraps=True,
        adapted="the many-class form SAMME, with votes by probability",
    ),
]
# fmt: on

METHODS = {info.name: info for info in _TABLE}
