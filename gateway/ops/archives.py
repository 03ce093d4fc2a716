"""The backup file: a .tar.gz of a manifest, a copy of the database, and the files of `home/`."""

import gzip
import io
import os
import shutil
import stat
import tarfile
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path, PurePosixPath

from wakeful.core.errors import UserError

HOME = "home"
_MANIFEST, _FORMAT = "wakeful-backup", b"1\n"
_IN_MEMORY_BYTES = 4_000_000
_UNREADABLE = (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError)


def write_archive(path: Path, database: Path, home: Path, skips: Callable[[Path], bool]) -> None:
    with path.open("wb", 0) as file:
        path.chmod(0o600)
        with tarfile.open(fileobj=file, mode="w:gz", compresslevel=4) as archive:
            manifest = tarfile.TarInfo(_MANIFEST)
            manifest.size = len(_FORMAT)
            archive.addfile(manifest, io.BytesIO(_FORMAT))
            archive.add(database, database.name)
            # A link at the top of the home, such as .env, stands for what it points to.
            waiting = [(entry.resolve(), f"{HOME}/{entry.name}") for entry in home.iterdir()]
            while waiting:
                source, name = waiting.pop()
                with suppress(FileNotFoundError):  # The server goes on working meanwhile.
                    if not skips(source) and _add(archive, source, name, path.parent):
                        waiting += [(entry, f"{name}/{entry.name}") for entry in source.iterdir()]
        os.fsync(file.fileno())


def is_archive(path: Path) -> bool:
    try:
        with tarfile.open(path, "r:gz") as archive:
            return _starts_with_manifest(archive)
    except (*_UNREADABLE, OSError):
        return False


def unpack_archive(path: Path, folder: Path) -> None:
    """Nothing is written outside the folder, whatever the archive holds."""
    try:
        with gzip.open(path) as stream, tarfile.open(fileobj=stream, mode="r:") as archive:
            if not _starts_with_manifest(archive):
                raise UserError(f"{path} is not a backup that this Wakeful can read.")
            links = []
            for member in archive:
                if member.issym():
                    links.append(member)  # Made last, so that no file is written through one.
                else:
                    _extract(archive, member, _place(member, folder))
            for member in links:
                _place(member, folder).symlink_to(member.linkname)
            while stream.read(_IN_MEMORY_BYTES):  # The checksum is at the very end.
                pass
    except _UNREADABLE as error:
        raise UserError(f"{path} is damaged, or is not a backup ({error}).") from None


def _add(archive: tarfile.TarFile, source: Path, name: str, scratch: Path) -> bool:
    """Add a file, a link or an empty folder, and say whether it was a folder."""
    status, member = source.lstat(), tarfile.TarInfo(name)
    member.mode, member.mtime = stat.S_IMODE(status.st_mode), int(status.st_mtime)
    if stat.S_ISREG(status.st_mode):
        # The size is written first, so the file must not change while it is added.
        with (
            source.open("rb") as file,
            tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=str(scratch)) as copy,
        ):
            shutil.copyfileobj(file, copy)
            member.size = copy.tell()
            copy.seek(0)
            archive.addfile(member, copy)
    elif stat.S_ISLNK(status.st_mode):
        member.type, member.linkname = tarfile.SYMTYPE, str(source.readlink())
        archive.addfile(member)
    elif stat.S_ISDIR(status.st_mode):
        member.type = tarfile.DIRTYPE
        archive.addfile(member)
    return member.isdir()


def _starts_with_manifest(archive: tarfile.TarFile) -> bool:
    first = archive.next()
    content = first and first.isfile() and first.name == _MANIFEST and archive.extractfile(first)
    return bool(content and content.read(len(_FORMAT) + 1) == _FORMAT)


def _place(member: tarfile.TarInfo, folder: Path) -> Path:
    name = PurePosixPath(member.name)
    place = folder / name
    is_plain = member.isfile() or member.isdir() or (member.issym() and len(name.parts) > 2)
    if not is_plain or ".." in name.parts or not place.parent.resolve().is_relative_to(folder):
        raise UserError(f"The archive holds {member.name!r}, which no backup does. It was refused.")
    place.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    return place


def _extract(archive: tarfile.TarFile, member: tarfile.TarInfo, place: Path) -> None:
    mode = member.mode & 0o755
    if content := archive.extractfile(member):
        with place.open("xb") as file:
            shutil.copyfileobj(content, file)
        place.chmod(mode | 0o600)
        os.utime(place, (member.mtime, member.mtime))
    else:
        place.mkdir(mode=mode | 0o700, exist_ok=True)
