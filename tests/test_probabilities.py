import numpy as np
import pandas as pd
import pytest

import labelsift as ls
from support import clouds, flagged, model_output

CODES, PROBS, TRUTH = model_output()
NAMES = np.array(["cat", "dog", "fox"])
LABELS = NAMES[CODES]
EXPECTED = flagged(ls.audit(labels=LABELS, pred_probs=PROBS))


def test_probabilities_alone_find_the_errors():
    assert len(set(EXPECTED) ^ set(range(0, 600, 10))) < 5


@pytest.mark.parametrize(
    "columns", [["fox", "cat", "dog"], ["p_fox", "p_cat", "p_dog"], ["P(Fox)", "P(Cat)", "P(Dog)"]]
)
def test_named_columns_in_another_order(columns):
    assert (
        flagged(
            ls.audit(labels=LABELS, pred_probs=pd.DataFrame(PROBS[:, [2, 0, 1]], columns=columns))
        )
        == EXPECTED
    )
    assert (
        flagged(ls.audit(labels=LABELS, pred_probs=PROBS[:, ::-1], classes=NAMES[::-1])) == EXPECTED
    )


@pytest.mark.parametrize("call", [ls.find_issues, lambda y, p: ls.audit(labels=y, pred_probs=p)])
@pytest.mark.parametrize(
    ("probs", "message"),
    [
        (PROBS[:, [1, 2, 0]], "columns.*another order"),
        (PROBS[:, [1, 0, 2]], "columns.*another order"),
        (np.random.default_rng(0).permutation(PROBS), "rows are in another order"),
        (np.log(PROBS), "logits"),
        (100 * PROBS, "sums to 100"),
        (np.where(np.arange(600)[:, None] == 17, np.nan, PROBS), "Row 17"),
        (PROBS[:-1], "599"),
        (PROBS[:, :2], "2 columns.*3 classes"),
    ],
)
def test_probabilities_that_would_mislead(call, probs, message):
    with pytest.raises(ls.InputError, match=message):
        call(LABELS, probs)


@pytest.mark.parametrize("probs", [PROBS.astype(np.float16), PROBS.round(2), PROBS * 1.01])
def test_rounding_is_accepted(probs):
    assert len(set(flagged(ls.audit(labels=LABELS, pred_probs=probs))) ^ set(EXPECTED)) <= 2


@pytest.mark.parametrize("model", ["auto", "given"])
def test_a_class_that_no_label_uses(model):
    probs = np.insert(PROBS * 0.99, 1, 0.01, axis=1)
    audit = ls.audit(labels=CODES + (CODES > 0), pred_probs=probs, model=model)
    assert audit.joint.index.tolist() == [0, 1, 2, 3]
    assert set(flagged(audit)) <= set(EXPECTED) | set(range(0, 600, 10))
    assert len(flagged(audit)) > 45


@pytest.mark.parametrize("model", ["auto", "given"])
def test_a_class_that_the_model_never_predicts(model):
    labels = np.where(np.arange(600) % 25 == 1, "wolf", LABELS)
    audit = ls.audit(labels=labels, pred_probs=np.pad(PROBS, [(0, 0), (0, 1)]), model=model)
    assert "never gives 'wolf' a chance" in str(audit.verdict)
    assert not audit.table["flagged"][labels == "wolf"].any()
    assert audit.joint["wolf"].drop("wolf").sum() == 0


def test_as_columns_and_as_files(tmp_path):
    frame = pd.DataFrame(PROBS, columns=[f"p_{name}" for name in NAMES]).assign(label=LABELS)
    frame.to_csv(tmp_path / "all.csv", index=False)
    frame[["label"]].to_csv(tmp_path / "labels.csv", index=False)
    frame.drop(columns="label").to_csv(tmp_path / "probs.csv", sep=";", decimal=",")
    np.save(tmp_path / "probs.npy", PROBS)
    np.save(tmp_path / "labels.npy", LABELS)
    np.savez(tmp_path / "both.npz", labels=LABELS, pred_probs=PROBS[:, ::-1], classes=NAMES[::-1])
    audits = [
        ls.audit(tmp_path / "all.csv"),
        ls.audit(frame, "label", pred_probs="p_*"),
        ls.audit(pd.DataFrame({"label": LABELS, "p": list(PROBS)}), pred_probs="p"),
        ls.audit(tmp_path / "labels.csv", pred_probs=tmp_path / "probs.csv"),
        ls.audit(labels=tmp_path / "labels.npy", pred_probs=str(tmp_path / "probs.npy")),
        ls.audit(tmp_path / "both.npz"),
    ]
    assert [flagged(audit) for audit in audits] == [EXPECTED] * 6


def test_embeddings_as_a_matrix_a_file_or_columns(tmp_path):
    X = clouds()[0].astype(np.float32)
    np.save(tmp_path / "e.npy", X)
    wide = pd.DataFrame(X).add_prefix("e").assign(label=LABELS)
    audits = [
        ls.audit(labels=LABELS, embeddings=X),
        ls.audit(labels=LABELS, embeddings=tmp_path / "e.npy"),
        ls.audit(wide, embeddings="e*"),
        ls.audit(pd.DataFrame({"vector": list(X), "label": LABELS})),
        ls.audit(
            pd.DataFrame({"vector": map(str, X.tolist()), "label": LABELS}), embeddings="vector"
        ),
    ]
    assert [flagged(audit) for audit in audits] == [flagged(audits[0])] * 5
    assert len(set(flagged(audits[0])) ^ set(EXPECTED)) < 5
