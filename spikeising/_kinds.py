"""Which kind of result a file of the package holds, such as a fit or the report of a study."""

import re
from typing import BinaryIO

import h5py

REPLAY_REPORT, STUDY_REPORT = "replay report", "study report"
FIT_REPORT, COMPARISON_REPORT = "fit report", "comparison report"

_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_HEAD_LENGTH = 2000
_STATED_KIND = re.compile(rb'<meta name="spikeising-kind" content="([a-z ]+)">')
# Reports up to release 0.8.0 do not state their kind. The first title that matches tells it.
_KIND_BY_TITLE = {
    rb"<title>Reactivation across animals": STUDY_REPORT,
    rb"<title>Couplings in ": COMPARISON_REPORT,
    rb"<title>[\w -]+ fit of \d+ units<": FIT_REPORT,
    rb"<title>": REPLAY_REPORT,
}


def kind_of(file: BinaryIO) -> str | None:
    """Return the kind of a saved result or a report, or None for a table or a picture.

    The file must be known to be the package's own and intact, since HDF5 can hang on damage.
    """
    head = file.read(_HEAD_LENGTH)
    if head.startswith(_HDF5_SIGNATURE):
        with h5py.File(file, "r") as result:
            return str(result.attrs["kind"])
    if not head.startswith(b"<!doctype html>"):
        return None
    if stated := _STATED_KIND.search(head):
        return stated[1].decode()
    return next((kind for title, kind in _KIND_BY_TITLE.items() if re.search(title, head)), None)
