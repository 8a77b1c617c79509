"""Zip files, which phyphox's exports, Tracker's projects and .xlsx all are. Nothing is unpacked to the disk."""

import io
import zipfile
import zlib

from pendula.errors import InputError
from pendula.recordings.limits import MOST_PARTS, check_bytes, check_count

_ENTRY = b"PK\1\2"


def unpacked(data: bytes) -> dict[str, bytes]:
    """Its files by name. The names are only labels."""
    check_count(
        data.count(_ENTRY), 20 * MOST_PARTS, "files"
    )  # before zipfile makes an object of each
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = [each for each in archive.infolist() if not each.filename.endswith("/")]
            check_bytes(sum(each.file_size for each in members), "Unpacked, the file")
            # The other methods would unpack a block whole, whatever size it declared.
            if any(
                each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
                for each in members
            ):
                raise NotImplementedError
            return {each.filename: archive.open(each).read(each.file_size + 1) for each in members}
    except InputError:
        raise
    except RuntimeError:
        raise InputError(
            "It has a password, or is packed in an unusual way. Unpack it, and open the table."
        ) from None
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, OverflowError):
        raise InputError("It is damaged, or was cut short. Export or copy it again.") from None


def packed(files: dict[str, bytes]) -> bytes:
    """For a reader that would not stop at the sizes that a file declares."""
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data)
    return file.getvalue()
