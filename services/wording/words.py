"""The parts of an alert's text, so that each view can take what it has room for."""

from typing import NamedTuple


class Words(NamedTuple):
    """Joined in order, the parts are the alert's reason."""

    subject: str
    """With the space or colon after it. A card that has it in its title leaves it out."""
    lead: str
    """The main statement."""
    rest: str = ""
    """With the punctuation before it. The banner leaves it out."""
