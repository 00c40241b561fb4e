"""Errors whose message is meant for the user, without a traceback."""


class TrackerError(Exception):
    """Base of every error that this package raises on purpose."""


class InputError(TrackerError, ValueError):
    """A box, image, file or setting that cannot be used."""


class BackendError(TrackerError, RuntimeError):
    """A back end that is missing, or that failed to build or run a graph."""
