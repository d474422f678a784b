"""Errors whose message is meant for the user. The command line prints them with no traceback."""


class VedError(Exception):
    """Something that the user can put right."""


class ConfigError(VedError):
    """A setting, argument or settings file is wrong."""


class ModelUnavailable(ConfigError):
    """A pretrained model is neither on this machine nor within reach."""


class DataError(VedError):
    """An image, pose, episode or model cannot be used."""


class UnsafeMotion(VedError):
    """The guard refused a command, and the arm holds until the fault is reset."""
