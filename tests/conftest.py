import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import streamlit as st
from hypothesis import settings

import labelsift as ls
from labelsift.launch import LAUNCH

# The model hub's client overflows on a wait of more than 24 days, which some set to mean no limit.
if wait := os.environ.get("HF_HUB_ETAG_TIMEOUT"):
    os.environ["HF_HUB_ETAG_TIMEOUT"] = str(min(int(wait), 86_400))

pytest.register_assert_rewrite("properties")
settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_folders(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("LABELSIFT_HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("LABELSIFT_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def local_app(monkeypatch):
    """As the command starts it, with nothing cached."""
    monkeypatch.setenv(LAUNCH, "{}")
    st.cache_resource.clear()


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("LABELSIFT_REFERENCE_DATA")
    if not folder:
        pytest.skip("LABELSIFT_REFERENCE_DATA does not name the folder of reference data")
    return Path(folder)


@pytest.fixture(scope="session")
def digits():
    return ls.load_sample("digits")


@pytest.fixture(scope="session")
def noisy_digits(digits):
    return ls.inject_noise(digits, 0.2).data


@pytest.fixture(scope="session")
def digits_audit(noisy_digits):
    return ls.audit(noisy_digits)


@pytest.fixture
def pets():
    """150 animals. Every fifteenth, from row 0, has the wrong species."""
    rng = np.random.default_rng(0)
    kind = np.arange(150) % 3
    given = np.where(np.arange(150) % 15 == 0, kind + 1 + np.arange(150) % 2, kind) % 3
    return pd.DataFrame(
        {
            "length": (40 + 25 * kind + rng.normal(0, 3, 150)).round(1),
            "weight": (900 + 1400 * (kind == 1) + rng.normal(0, 150, 150)).round(2),
            "coat": rng.choice(["red", "grey", "très noir"], 150),
            "species": np.array(["cat", "dog", "fox"])[given],
        }
    )
