"""The keys of a study file. Checks the shape of what was typed, and is the source of the JSON Schema.

model.py extends these classes for the stored study. A class named ...Base has the keys that both forms share.
"""

from .base import Section as Section
from .claims import BOUNDS as BOUNDS
from .claims import DEGREES as DEGREES
from .claims import GRADED as GRADED
from .claims import WORDS as WORDS
from .claims import Claim as Claim
from .claims import Figure as Figure
from .claims import Requirements as Requirements
from .filesystems import Filesystem as Filesystem
from .filesystems import FilesystemType as FilesystemType
from .host import Host as Host
from .kernels import Kernel as Kernel
from .kernels import KernelBase as KernelBase
from .programs import Build as Build
from .programs import BuildBase as BuildBase
from .programs import Data as Data
from .programs import Program as Program
from .programs import Version as Version
from .source import Source as Source
from .top import SCALED as SCALED
from .top import StudyBase as StudyBase
from .top import StudyFile as StudyFile
from .workloads import HostValue as HostValue
from .workloads import MetricDefinition as MetricDefinition
from .workloads import Workload as Workload
from .workloads import WorkloadBase as WorkloadBase
