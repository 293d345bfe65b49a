"""The one table of methods. The menus, the docs' table and the common tests come from it."""

from labelsift.methods import (
    channel,
    cleannet,
    cleansing,
    co_training,
    crowd,
    curricula,
    dividemix,
    ensembles,
    losses,
    margins,
    meta,
    neighbouring,
    peers,
    plain,
    prototypes,
    pruning,
    regularisers,
    relabelling,
    weighting,
)
from labelsift.methods.info import MethodInfo

BASELINE, TRUSTED = "cross_entropy", ("trusted",)
PRUNING, CHANNEL, CLEANSING = "Pruning", "Noisy channel", "Label cleansing"
CHOOSING, WEIGHTING, LOSSES = "Sample choosing", "Importance weighting", "Robust losses"
META, REGULARISERS, ENSEMBLES = "Meta learning", "Regularisers", "Ensembles"
PROTOTYPES, NEIGHBOURING, ANNOTATORS = "Prototypes and codes", "Neighbouring problems", "Annotators"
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
        "incv", "INCV", PRUNING,
        "Keep the rows whose label a model of the other half predicts, round after round.",
        "Chen, Liao, Chen and Zhang 2019", pruning.Incv,
        adapted="brief training, so the noise rate is the disagreement itself; half as many rows "
        "are discarded, and leftover rows stay out",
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
        "webly_two_stage", "Webly two-stage training", CHANNEL,
        "Learn from easy rows first, then spread each label over the classes related to it.",
        "Chen and Gupta 2015", channel.WeblyTwoStage, can_use=TRUSTED,
        adapted="the denser half of each class stands in for search results, and stays in the "
        "second stage",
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
        "iterative_cross", "Iterative cross learning", CLEANSING,
        "Two models of separate halves relabel the rows: as they agree, or else at random.",
        "Yuan, Chen, Zhang, Tai and McMains 2018", relabelling.IterativeCross, wraps=True,
        adapted="a fixed number of rounds, and one last model on all rows",
    ),
    MethodInfo(
        "crf", "Conditional random field", CLEANSING,
        "Model the true and the given label jointly, and lean on an auxiliary model at first.",
        "Vahdat 2017", relabelling.Crf, can_use=TRUSTED,
        adapted="one label a row and no hidden units; the default detector is the auxiliary model",
    ),
    MethodInfo(
        "cleaning_network", "Label cleaning network", CLEANSING,
        "A second network learns from verified rows how to mend a label.",
        "Veit, Alldrin, Chechik, Krasin, Gupta and Belongie 2017", relabelling.CleaningNetwork,
        needs=TRUSTED,
        adapted="one label a row, so the cleaned labels sum to 1",
    ),
    MethodInfo(
        "label_adjustment", "Label adjustment", CLEANSING,
        "Fine-tune on reliable rows, and move the most distant targets towards its opinion.",
        "Lee, Yoo, Huh and Kim 2019", relabelling.LabelAdjustment, needs=TRUSTED,
        adapted="the labels' part alone, without the transformer for mammograms",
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
        "co_mining", "Co-Mining", CHOOSING,
        "Co-teaching, with more weight on the rows that both networks keep.",
        "Wang, Wang, Wang, Shi and Mei 2019", peers.CoMining,
        adapted="made for classes and not faces, so it has no angular margin",
    ),
    MethodInfo(
        "co_training", "Co-training", CHOOSING,
        "Two views of the columns give labels to the rows that have none, or a doubtful one.",
        "Blum and Mitchell 1998", co_training.CoTraining, can_use=TRUSTED,
        adapted="rows that the default detector doubts lose their label; both networks train on "
        "as the labelled set grows",
    ),
    MethodInfo(
        "postal", "POSTAL", CHOOSING,
        "Start with the rows of widest margin, and admit more as training goes on.",
        "Han, Tsang, Chen, Yu and Fung 2018", curricula.Postal,
        adapted="a soft hinge on the margin over the strongest rival",
    ),
    MethodInfo(
        "cleannet", "CleanNet", WEIGHTING,
        "Learn what each class looks like from verified rows, and weight rows by their likeness.",
        "Lee, He, Zhang and Yang 2018", cleannet.CleanNet, needs=TRUSTED, wraps=True,
        adapted="smaller encoders; a trusted row also counts as wrong for every other class",
    ),
    MethodInfo(
        "bilevel", "Deep bilevel learning", WEIGHTING,
        "Weight each part of a batch by how far its gradient agrees with another part's.",
        "Jenni and Favaro 2018", weighting.Bilevel,
        adapted="one batch is cut in four, and the step goes to AdamW",
    ),
    MethodInfo(
        "open_set", "Iterative open-set learning", WEIGHTING,
        "Find each class's outliers in the hidden layer, push them out, and weight them down.",
        "Wang, Liu, Ma, Bailey, Zha, Song and Xia 2018", weighting.OpenSet,
        adapted="all pairs of a batch are used, and not the hardest alone",
    ),
    MethodInfo(
        "bag_mixup", "Bagging-mixup", WEIGHTING,
        "Blend rows that share a label, so that the blend probably holds a true one.",
        "Shen, Ji, Chen, Hong, Zheng, Liu, Xu and Tian 2020", weighting.BagMixup,
        adapted="the blending alone, as classification has no boxes",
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
        "nce_rce", "Active and passive loss", LOSSES,
        "Normalise cross-entropy over the labels, and add the reverse one so that it learns.",
        "Ma, Huang, Wang, Romano, Erfani and Bailey 2020", losses.NceRce,
        adapted="a brief warm-up; beta shrinks as the classes grow many",
    ),
    MethodInfo(
        "turn", "TURN", LOSSES,
        "Start with a robust loss, then go on with the rows of small loss in each class.",
        "Ahn, Kim, Ko and Yun 2024", losses.Turn,
        adapted="with no backbone to freeze, both stages train the whole network; classes are not"
        " cut to one size",
    ),
    MethodInfo(
        "mlnt", "MLNT", META,
        "Seek weights that still agree with a teacher after a trial step on wrong labels.",
        "Li, Wong, Zhao and Kankanhalli 2019", meta.Mlnt,
        adapted="first order, with two label sets and one round",
    ),
    MethodInfo(
        "distillation", "Distillation", META,
        "Blend each label with the view of a teacher that has seen trusted rows alone.",
        "Li, Yang, Song, Cao, Luo and Li 2017", meta.Distillation, needs=TRUSTED,
        adapted="one label a row, and no graph of the classes",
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
        "adversarial", "Adversarial training", REGULARISERS,
        "Also train on each row moved a little in the direction that harms most.",
        "Goodfellow, Shlens and Szegedy 2015", margins.Adversarial,
        adapted="the step is measured in each input's own spread, and moves categories too",
    ),
    MethodInfo(
        "wrm", "Wasserstein robust training", REGULARISERS,
        "Train on the worst nearby input, where distance has a price.",
        "Sinha, Namkoong and Duchi 2018", margins.Wrm,
        adapted="three steps of search; with ReLU it carries no certificate",
    ),
    MethodInfo(
        "large_margin", "Large margin", REGULARISERS,
        "Keep the boundary at a distance from each row, measured in the inputs.",
        "Elsayed, Krishnan, Mobahi, Regan and Bengio 2018", margins.LargeMargin,
        adapted="the input layer and the strongest rival alone, with a cap on the hinge",
    ),
    MethodInfo(
        "between_class", "Between-class learning", REGULARISERS,
        "Mix two rows of different classes, and learn the ratio.",
        "Tokozume, Ushiku and Harada 2018", regularisers.BetweenClass,
        adapted="a row's length stands in for a sound's loudness",
    ),
    MethodInfo(
        "confidence_penalty", "Confidence penalty", REGULARISERS,
        "Reward the entropy of each prediction.",
        "Pereyra, Tucker, Chorowski, Kaiser and Hinton 2017", regularisers.ConfidencePenalty,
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
    MethodInfo(
        "metacleaner", "MetaCleaner", PROTOTYPES,
        "Classify a weighted mean of rows that share a label, and learn the weights.",
        "Zhang, Wang and Qiao 2019", prototypes.MetaCleaner,
        adapted="the weights come from how each row departs from the mean of its group",
    ),
    MethodInfo(
        "combinatorial", "Combinatorial inference", PROTOTYPES,
        "Many heads each tell two groups of classes apart; a flip within a group is harmless.",
        "Seo, Kim and Han 2019", prototypes.Combinatorial,
        adapted="the groups come from the classes' means, and not from a first classifier",
    ),
    MethodInfo(
        "rejection", "Learning with rejection", NEIGHBOURING,
        "A second network learns where the classifier had better abstain.",
        "Cortes, DeSalvo and Mohri 2016", neighbouring.Rejection, wraps=True,
        adapted="any number of classes; the classifier is a committee of briefly trained folds, "
        "whose held-out mistakes teach it by a smooth loss",
    ),
    MethodInfo(
        "fair", "Noise-tolerant fairness", NEIGHBOURING,
        "Bound the gap between groups, more tightly where the groups are recorded wrongly.",
        "Lamy, Zhong, Menon and Verma 2019", neighbouring.Fair, needs=("sensitive",),
        adapted="demographic parity for any number of classes, by prices that rise with the gap",
    ),
    MethodInfo(
        "crowd_layer", "Crowd layer", ANNOTATORS,
        "A layer for each annotator turns the prediction into that annotator's label.",
        "Rodrigues and Pereira 2018", crowd.CrowdLayer, needs=("annotations",),
        adapted="a short warm-up keeps the classes in their order",
    ),
]
# fmt: on

METHODS = {info.name: info for info in _TABLE}
