"""The keys of a workload's `host`."""

from typing import Annotated

from pydantic import WithJsonSchema

from ....module_utils.linux.knobs import THP_MODES
from .base import AXIS, Section, Text


class Host(Section):
    """Settings of the host for each sample. Any value may be `$AXIS`."""

    queue: dict[str, Text] = {}
    """Files of the target's queue in sysfs, such as `scheduler` and `read_ahead_kb`."""
    sysctl: dict[str, Text] = {}
    """Sysctls by their dotted names."""
    sysfs: dict[str, Text] = {}
    """Files in the mounted filesystem's own folder under `/sys/fs`, such as `mb_stream_req`. A name that
    starts with a type, such as `ext4/mb_stream_req`, is set only on that type.
    """
    thp: Annotated[Text, WithJsonSchema({"anyOf": [{"enum": [*THP_MODES]}, AXIS]})] | None = None
    """Transparent huge pages: `always`, `madvise` or `never`."""
    memory: Text | None = None
    """A limit on the sample's commands and their page cache, or `none`."""
