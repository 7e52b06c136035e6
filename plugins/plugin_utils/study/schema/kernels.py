"""The keys of an entry of `kernels`."""

from .base import Section, Text, Texts, Truth, Words


class KernelBase(Section):
    package: Words = ""
    """A package as apt names it, such as `linux-image-amd64/bookworm-backports`."""
    file: Texts = []
    """A bzImage, the tarball of `make tar-pkg`, or one kernel's .deb files, on the control node."""
    release: Text = ""
    """A kernel that is installed on the host."""
    source: Text = ""
    """A git tree, folder or tarball to build on the control node, or `debian` for Debian 12's source.
    With a `ref`, it may be a git address, which is cloned into the cache.
    """
    ref: Text = ""
    """A commit, tag or branch of the source. Without one, a folder is built as it stands."""
    config: dict[str, Text] = {}
    """Changes to the host's own config, such as `{XFS_DEBUG: n}`."""
    args: Words = ""
    """Arguments to add to the command line."""
    args_remove: Words = ""
    """Arguments to remove, each whole or by its name."""
    optional: Truth = False
    """Runs only when `bench_only` names it."""


class Kernel(KernelBase):
    """A kernel to boot. Give at most one of `package`, `file`, `release` and `source`; none means the host's
    own.
    """

    patches: Texts = []
    """Patch files to apply to the source, in order."""
