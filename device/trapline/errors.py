"""Errors whose message is written for the user."""


class TraplineError(Exception):
    """A fault in the user's input or set-up, as opposed to a bug."""


class PhotoError(TraplineError):
    """One photo cannot be counted; others still can."""


class PhotoMemoryError(PhotoError):
    """One photo cannot be counted in the memory that is free now."""


class CameraError(TraplineError):
    """No frames can be had for now."""


class BundleError(TraplineError):
    """A model bundle is missing, damaged or from a newer release."""


class ConfigError(TraplineError):
    """An option or a settings file is wrong."""


class StoreError(TraplineError):
    """The trap's database cannot be used."""


class StoreBusyError(StoreError):
    """Another process is writing to it."""


class ChangeError(TraplineError):
    """A change that a person asks for cannot be made."""
