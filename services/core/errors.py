"""The error that users read."""


class UserError(Exception):
    """A failure whose message names the cause, and if possible the cure, in one plain sentence or two."""
