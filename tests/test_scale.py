"""Probabilities that are read in parts, and tasks that run elsewhere."""

import subprocess
import sys
from types import ModuleType

import joblib
import numpy as np
import pandas as pd
import pytest
import torch
from distributed import Client, LocalCluster

import labelsift as ls
from labelsift.data.stored import Stored
from labelsift.detect.confident import RULES
from support import clouds, model_output

GPU = torch.cuda.is_available() or torch.backends.mps.is_available()


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """With its classes in reverse, and watched: no read may take more than a part."""
    labels, probs, _ = model_output(120_000, 41)
    np.save(path := tmp_path / "probs.npy", (probs := probs.astype(np.float16))[:, ::-1])
    read = Stored.__getitem__

    def watched(self, key):
        part = read(self, key)
        assert part.size < probs.size
        return part

    monkeypatch.setattr(Stored, "__getitem__", watched)
    # A GPU would take so small a file as one part.
    monkeypatch.setattr("labelsift.detect.confident.room", lambda device, on_cpu: on_cpu)
    return labels, probs.astype(np.float32), path, list(range(41))[::-1]


def test_a_mapped_file_gives_what_an_array_gives(stored):
    labels, probs, path, classes = stored
    for rule in RULES:
        found = ls.find_issues(labels, np.load(path, "r"), rule=rule, classes=classes)
        assert np.array_equal(found, ls.find_issues(labels, probs, rule=rule))
    assert ls.confident_joint(labels, path, classes=classes).equals(
        ls.confident_joint(labels, probs)
    )
    margins = ls.label_quality(labels, path, score="margin", classes=classes)
    assert np.array_equal(margins, ls.label_quality(labels, probs, score="margin"))


def test_an_audit_of_more_than_can_be_held(stored, monkeypatch):
    labels, probs, path, classes = stored
    whole = ls.audit(labels=labels, pred_probs=probs, model="given")
    monkeypatch.setattr(sys.modules["labelsift.data.load"], "MOST_HELD", 10**6)
    audit = ls.audit(labels=labels, pred_probs=path, classes=classes)
    assert audit.data.is_vast
    assert np.mean(audit.table["suggested"] != whole.table["suggested"]) < 0.001
    assert audit.noise_rate.value == pytest.approx(whole.noise_rate.value, abs=1e-4)
    assert audit.verdict.trust == whole.verdict.trust
    assert len(audit.plot_joint().layout.xaxis.ticktext) == 20
    assert len(audit.cell_rows(1, 0)) == audit.joint.loc[1, 0] > 0
    assert audit.with_reviews({5: 6}).table["suggested"][5] == 6


def experiments(progress=False, **options):
    X, truth = clouds(300, apart=3)
    data = ls.load(X, truth, true_labels=truth)
    curves = ls.noise_curves(
        data,
        rates=[0, 0.1, 0.2, 0.3],
        seeds=3,
        model=["auto", "linear"],
        progress=progress,
        **options,
    )
    noisy = ls.inject_noise(data, 0.2).data
    compared = ls.compare(noisy, methods=["auto", "co_teaching"], epochs=4, seeds=2, **options)
    return curves, compared.curves


def test_threads_and_a_cluster_give_identical_results_even_if_a_worker_dies(monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", ModuleType("__main__"))  # AppTest leaves its own
    expected, threads = experiments(n_jobs=1), torch.get_num_threads()
    found = [experiments(n_jobs=2)]
    assert torch.get_num_threads() == threads
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        victims = [cluster.workers[0].process.process]

        def kill_one(stage, done):
            if 0 < done < 0.5 and victims:
                victims.pop()._process.kill()

        with joblib.parallel_config(backend="dask"):
            found.append(experiments())
            assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) == 14
            found.append(experiments(kill_one))
        assert not victims
    for results in found:
        for ours, theirs in zip(results, expected, strict=True):
            pd.testing.assert_frame_equal(ours, theirs, check_exact=True)


def test_the_import_and_the_help_load_nothing_heavy():
    code = "import sys, labelsift.cli; print(*{'numpy', 'pandas', 'torch'} & set(sys.modules))"
    assert not subprocess.check_output([sys.executable, "-c", code]).strip()


@pytest.mark.skipif(not GPU, reason="no GPU")
def test_a_gpu_gives_the_cpus_results(noisy_digits, digits):
    def both(function, *arguments, **options):
        return (function(*arguments, device=device, **options) for device in ("cpu", "auto"))

    on_cpu, on_gpu = both(ls.audit, noisy_digits.X, noisy_digits.labels)
    assert np.mean(on_cpu.table["flagged"] != on_gpu.table["flagged"]) <= 0.005
    assert np.mean(np.abs(on_cpu.table["p_wrong"] - on_gpu.table["p_wrong"])) <= 0.01
    assert np.array_equal(*both(ls.find_issues, *model_output(5000)[:2]))
    curves = both(ls.noise_curves, digits, rates=[0.1, 0.3], seeds=2, model=["auto", "linear"])
    pd.testing.assert_frame_equal(*curves, atol=0.02)
    on_cpu, on_gpu = both(ls.consensus, ls.simulate_annotators(digits))
    assert np.mean(on_cpu.codes != on_gpu.codes) <= 0.005
