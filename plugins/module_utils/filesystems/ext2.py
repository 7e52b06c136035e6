"""ext2, which has no journal. Most kernels serve it with ext4's driver."""

from .ext4 import Ext4


class Ext2(Ext4):
    type = "ext2"
    has_dax = False
    log_sizes = None
