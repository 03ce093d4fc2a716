import pytest

from wakeful.core.errors import UserError
from wakeful.core.files import read_text, write_text


@pytest.fixture
def secret(tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home/file").write_text("s3cret")
    (tmp_path / "file").symlink_to("home/file")
    (tmp_path / "folder").symlink_to("home")
    return tmp_path / "home/file"


@pytest.mark.parametrize("name", ["file", "folder/file"])
def test_a_judged_path_is_not_read_through_a_link(tmp_path, secret, name):
    assert read_text(tmp_path / name) == read_text(secret, follow_links=False) == "s3cret"
    with pytest.raises(UserError, match="has become a link"):
        read_text(tmp_path / name, follow_links=False)


def test_a_judged_path_is_not_written_through_a_link(tmp_path, secret):
    with pytest.raises(UserError, match="has become a link"):
        write_text(tmp_path / "folder/new/file", "x", follow_links=False)
    write_text(tmp_path / "file", "x", follow_links=False)
    assert list(secret.parent.iterdir()) == [secret]
    assert secret.read_text() == "s3cret"


def test_a_replaced_file_keeps_its_mode_and_its_link(tmp_path, secret):
    secret.chmod(0o751)
    write_text(tmp_path / "file", "new")
    assert (secret.read_text(), secret.stat().st_mode & 0o777) == ("new", 0o751)
    assert list(secret.parent.iterdir()) == [secret]


@pytest.mark.parametrize("name", ["circle", "a" * 300, "plain/below"], ids=lambda name: name[:6])
def test_whatever_keeps_a_file_from_being_read_is_told_in_words(tmp_path, name):
    (tmp_path / "circle").symlink_to("circle")
    (tmp_path / "plain").touch()

    with pytest.raises(UserError, match="cannot be read"):
        read_text(tmp_path / name)
