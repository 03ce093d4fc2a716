import pytest

from wakeful.core.secrets import Secrets
from wakeful.core.text import cut_middle, shorten


def test_a_secret_is_masked_as_it_is_in_a_url_and_while_it_is_being_written():
    secrets = Secrets()
    secrets.add(["123:abcdefgh", "x"])
    assert secrets.mask("x 123:abcdefgh /123%3Aabcdefgh") == "x [secret] /[secret]"
    assert secrets.mask_unfinished("it is 123:abc") == "it is "


@pytest.mark.parametrize("inside", [4, 10, 16])
def test_a_secret_that_was_cut_in_two_is_masked(inside):
    secrets, secret = Secrets(), "sk-ABCDEFGHIJKLMNOPQ"
    secrets.add([secret])
    text = "x" * (75 - inside) + secret + "x" * 100 + secret + "x" * (25 - inside)
    for cut in (cut_middle(text, 100), shorten(text, 76)):
        assert not set(secrets.mask(cut)) & set(secret.upper())
    assert secrets.mask("Let me ask… OPQ") == "Let me ask… OPQ"
