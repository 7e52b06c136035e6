"""The ways in which a sample ends without a value."""


class SampleError(Exception):
    """Ends a sample without a value. The message is the reason that the report shows."""

    status = "failed"


class Invalid(SampleError):
    """The tool ran, but did not measure what the study says."""

    status = "invalid"


class Skipped(SampleError):
    """This combination cannot work."""

    status = "skipped"


class TooFast(SampleError):
    """The tool ended too soon to be timed."""

    status = "too-fast"


class TimedOut(SampleError):
    """The tool hung."""

    status = "timeout"
