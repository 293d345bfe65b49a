"""What sets each method apart. Every check must also fail when plain training takes its place."""

import pytest
from torch.testing import assert_close

import labelsift as ls
from properties import of_labels, of_losses, of_rows
from properties.study import PLAIN, Subject

CHECKS = vars(of_labels) | vars(of_losses) | vars(of_rows)
NAMES = [name for name in ls.METHODS if name != "cross_entropy"]


def test_plain_training_is_cross_entropy():
    assert_close(Subject("cross_entropy", False).slopes(), PLAIN)


@pytest.mark.parametrize("name", NAMES)
def test_the_method_has_its_property(name):
    CHECKS[name](Subject(name, swapped=False))


@pytest.mark.parametrize("name", NAMES)
def test_plain_training_lacks_it(name):
    with pytest.raises(AssertionError):
        CHECKS[name](Subject(name, swapped=True))
