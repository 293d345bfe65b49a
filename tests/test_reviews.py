import json
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import labelsift as ls
from labelsift.detect import review_store
from labelsift.detect.review_files import Review
from labelsift.detect.review_store import ReviewStore
from support import clouds


@pytest.fixture(scope="module")
def by_rule():
    """Class 2 lies in two clouds, and a rule labelled all of one of them 0. No model can see it."""
    X, cloud = clouds(3000, 4)
    return ls.audit(X, np.array([0, 1, 2, 0])[cloud], true_labels=np.array([0, 1, 2, 2])[cloud])


def answer(audit, batches=4, size=50, order="teach", slips=0.0):
    truth, rng = audit.data.true_labels, np.random.default_rng(0)
    n_classes = len(audit.data.classes)
    for _ in range(batches):
        rows = audit.next_to_review(size, order=order)
        slip = (rng.random(len(rows)) < slips) * rng.integers(1, n_classes, len(rows))
        audit = audit.with_reviews((truth[rows] + slip) % n_classes)
    return audit


def test_reviews_find_errors_made_by_a_rule(by_rule):
    assert by_rule.score.recall < 0.05
    taught = answer(by_rule)
    assert min(taught.score.precision, taught.score.recall) > 0.9
    assert taught.noise_rate.low < 0.25 < taught.noise_rate.high < taught.noise_rate.low + 0.1
    assert taught.noise_rate.name == "Wrong labels"
    assert (
        taught.outlook.low
        <= (taught.data.codes != taught.data.truth)[~taught.answers.given].sum()
        <= taught.outlook.high
    )


def test_a_spot_check_of_thirty_reveals_them(by_rule):
    assert answer(by_rule, 1, 30, "spot_check").noise_rate.low > 0.05 > by_rule.noise_rate.high


def test_reviews_narrow_the_range(digits_audit):
    before, after = digits_audit.noise_rate, answer(digits_audit).noise_rate
    assert after.low < 0.2 < after.high
    assert after.high - after.low < 0.7 * (before.high - before.low)


def test_working_down_the_suspects_does_not_inflate_the_rate(digits_audit):
    rate = answer(digits_audit, order="suspect").noise_rate
    assert rate.value == pytest.approx(0.2, abs=0.015)
    assert not rate.spot_checks


def test_careless_answers_still_help(by_rule):
    assert answer(by_rule, slips=0.1).score.mistakes < 0.3 * by_rule.score.mistakes


def test_it_says_when_to_stop(digits_audit):
    assert "Spot-check" in digits_audit.outlook.advice
    checked = answer(digits_audit, 1, 30, "spot_check")
    assert "Go on" in checked.outlook.advice
    assert "You can stop" in answer(checked, 2, 200, "suspect").outlook.advice


def test_bulk_answers_apply_and_teach_nothing(by_rule):
    bulk = by_rule.with_reviews(dict.fromkeys(range(0, 400, 4), 1), bulk=True)
    assert_array_equal(bulk.table["p_wrong"], by_rule.table["p_wrong"])
    assert bulk.noise_rate == by_rule.noise_rate
    assert bulk.changes()["decided_by"].tolist() == ["person, in bulk"] * 100


def test_answers_add_up_and_can_be_taken_back(pets):
    audit = ls.audit(pets, "species")
    first = audit.with_reviews({1: "Fox ", 2: "wolf"}, drop=[3])
    second = first.with_reviews({4: "cat", 1: None})
    assert first.table.loc[[1, 2], "suggested"].tolist() == ["fox", "wolf"]
    assert second.changes()["row"].tolist() == [2, 3, 4]
    assert not {2, 3, 4} & set(second.next_to_review(500))
    assert len(set(second.next_to_review(500))) == 147
    assert audit.changes().empty


def test_a_review_never_lands_on_another_row(pets):
    shuffled = pets.sample(frac=1, random_state=0)
    audit = ls.audit(shuffled, "species")
    assert audit.table.index.equals(shuffled.index)
    assert audit.with_reviews({17: "cat"}).corrected().loc[17, "species"] == "cat"
    with pytest.raises(ls.InputError, match="No row has the index '999'"):
        audit.with_reviews({999: "cat"})
    twice = ls.audit(pets.set_axis([0, *range(149)]), "species")
    with pytest.raises(ls.InputError, match="Several rows"):
        twice.with_reviews({0: "cat"})
    assert twice.with_reviews({5: "fox"}).changes()["row"].tolist() == [6]


def test_reviews_travel_in_a_file(pets, tmp_path):
    audit = ls.audit(pets, "species")
    reviewed = audit.with_reviews({0: "cat", 1: "wölf"}, drop=[5]).with_reviews(
        {15: "cat"}, bulk=True
    )
    path = reviewed.save_reviews(tmp_path / "reviews.json")
    pd.testing.assert_frame_equal(audit.load_reviews(path).table, reviewed.table)
    pd.testing.assert_frame_equal(audit.load_reviews(path).changes(), reviewed.changes())
    with pytest.raises(ls.InputError, match="other data"):
        ls.audit(pets[::-1], "species").load_reviews(path)
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"version": 2}))
    with pytest.raises(ls.InputError, match="newer"):
        audit.load_reviews(path)
    path.write_text("[1, 2]")
    with pytest.raises(ls.InputError, match="not a file of labelsift reviews"):
        audit.load_reviews(path)


def test_version_1_opens_whole(tmp_path):
    """Users hold such files, so neither the format nor the digest may change."""
    (tmp_path / "a.csv").write_bytes(b"x,label\n0.1,a\n0.3,a\n5.5,b\n5.7,b\n")
    (tmp_path / "r.json").write_text(
        '{"format": "labelsift-reviews", "version": 1, '
        '"digest": "f6bec0eee5b7371bfe6dac035a6e0c8f06a95fc1938dc9946c098920fd7fdd97", '
        '"answers": ['
        '{"row": 1, "label": "b", "drop": false, "bulk": true},'
        '{"row": 3, "label": null, "drop": true, "bulk": false}]}'
    )
    changes = ls.audit(tmp_path / "a.csv").load_reviews(tmp_path / "r.json").changes()
    assert changes[["row", "action"]].to_numpy().tolist() == [[1, "relabel"], [3, "drop"]]
    frame, labels = pd.DataFrame({"x": [0.1, 0.3, 5.5, 5.7]}), list("aabb")
    assert ls.load(frame, labels).digest[:12] == "aef0524280da"
    assert ls.load(frame.to_numpy(), labels).digest[:12] == "26b3d18bfbeb"
    assert ls.inject_noise(ls.load_sample("digits"), 0.2).data.digest[:12] == "438a2afcec90"


def test_the_store_loses_nothing(pets):
    data = ls.load(pets, "species")
    with ThreadPoolExecutor(4) as tabs:
        list(
            tabs.map(lambda row: ReviewStore(data).add({f"e{row}": Review(row, "cat")}), range(40))
        )
    store = ReviewStore(ls.load(pets.copy(), "species", ignore="coat"))
    store.add({"undo": Review(7), "e7": Review(7, "cat")})  # the answer arrives a second time
    assert sorted(review.row for review in store.reviews()) == [r for r in range(40) if r != 7]
    assert not ReviewStore(data, "visitor").reviews()
    assert not ReviewStore(ls.load(pets[1:], "species")).reviews()


def test_only_visitors_answers_expire(pets, monkeypatch):
    data = ls.load(pets, "species")
    local, visitor = ReviewStore(data), ReviewStore(data, "visitor")
    now = time.time()
    for store in (local, visitor):
        store.add({"e": Review(1, "cat")})
    for days, left in [(29, 1), (31, 0)]:
        monkeypatch.setattr(time, "time", lambda days=days: now + days * 86_400)
        review_store.remove_expired()
        assert (len(local.reviews()), len(visitor.reviews())) == (1, left)
