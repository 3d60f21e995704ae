"""What can go wrong in the lab."""


class LabError(Exception):
    """A step failed; the message names it."""


class LabUnavailableError(LabError):
    """This machine, or this user, cannot have a lab."""
