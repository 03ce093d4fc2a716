import pytest

from tests.support.obedient import make_obedient


@pytest.fixture
def obedient(model):
    return make_obedient(model)
