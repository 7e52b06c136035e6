"""The keys of an entry of `programs`, of one of its `versions`, and of an entry of `data`."""

from .base import Section, Text, Texts, Truth


class BuildBase(Section):
    source: Text = ""
    """A git tree, folder or tarball, by its path or address. `debian:PACKAGE` is the upstream source that
    Debian 12 has, and `debian:PACKAGE/trixie` that of another release. `system` builds nothing, and stands
    for the host's own program. Without a source, the name must be one of fsrig's own programs.
    """
    ref: Text = ""
    """A commit, tag or branch of a git source. Without one, a folder is built as it stands."""
    sha256: Text = ""
    """The tarball's checksum. A tarball at an address needs it."""
    packages: Texts = []
    """Packages needed to build and to run it, by the distribution's names. gcc and make are always there."""
    build_packages: Texts = []
    """Packages needed only to build it."""
    build: Text = ""
    """A bash script that runs in the sources, and installs into `$FSRIG_PREFIX`."""


class Build(BuildBase):
    patches: Texts = []
    """Patch files to apply to the source, in order."""


class Version(Build):
    optional: Truth = False
    """Runs only when `bench_only` names it."""


class Program(Build):
    """A program that is built once for each platform. Its `bin` and `sbin` are first on the PATH."""

    versions: dict[str, Version] = {}
    """Builds that take turns, as an axis with the program's name. Each replaces some of the keys above, and
    may be `optional`.
    """


class Data(Section):
    """A file of any size. On the host it is `$FSRIG_DATA/NAME`, off the target."""

    source: Text = ""
    """A path or an address. Without one, the name must be fsrig's own data, such as `kernel-tree`."""
    sha256: Text = ""
    """The file's checksum. An address needs it."""
