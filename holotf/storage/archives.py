"""Reading of zip members, with a size limit that holds even if the central directory is wrong."""

import zipfile

from holotf.errors import HolotfError


def read_member(archive: zipfile.ZipFile, member_name: str, archive_name: str, max_bytes: int) -> bytes:
    """Return the content of `member_name`. Raise HolotfError if its uncompressed size exceeds `max_bytes`."""
    info = archive.getinfo(member_name)
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # zipfile can bound no other method
        raise HolotfError(f"{archive_name} is compressed by a method other than deflate: zip it again with deflate.")
    if info.file_size > max_bytes:
        raise HolotfError(
            f"{member_name} in {archive_name} unpacks to {info.file_size} bytes, past its limit of {max_bytes}: "
            "the file is damaged or too large, so save it again."
        )
    with archive.open(info) as file:
        return file.read(info.file_size)  # without a size, zipfile inflates up to 1 GiB before it checks the length
