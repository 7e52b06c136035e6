"""Which sockets need a new goal, and what stands in the way. Nothing here changes the host."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TypedDict

from ... import journal
from ...errors import FsrigError
from ...linux import nvdimm
from ...linux.processes import boot_id
from ...safety.rule import Params
from ...units import format_size
from . import ipmctl, namespaces, obstacles
from .ipmctl import Layout, Socket
from .specs import NamespaceSpec, namespace_specs

# Their goals are accepted, and then never applied by 100-series modules.
BAD_BUILDS = ("02.00.00.3809", "02.00.00.3814", "02.00.00.3816")
# ipmctl moves a share by up to this many points to align it.
_SLACK = 10


@dataclass(frozen=True)
class Goal:
    """The layout that the inventory asks of one socket."""

    socket: int
    interleaved: bool
    memory_mode: int

    def __str__(self) -> str:
        kind = "interleaved App Direct" if self.interleaved else "App Direct, not interleaved"
        return kind + (f", with {self.memory_mode}% in Memory Mode" if self.memory_mode else "")


@dataclass(frozen=True)
class Step:
    """What one socket needs: a pending goal withdrawn, a new one made, a reboot to apply it.

    `cautions` are ipmctl's warnings about the new goal.
    """

    goal: Goal
    withdraw: bool = False
    create: bool = False
    reboot: bool = False
    cautions: tuple[str, ...] = ()


@dataclass
class Plan:
    sockets: dict[int, Socket]
    steps: list[Step] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def replaced(self) -> set[int]:
        """The sockets whose regions the next boot replaces."""
        return {step.goal.socket for step in self.steps if step.reboot}

    @property
    def cautions(self) -> list[str]:
        return [caution for step in self.steps for caution in step.cautions]


class GoalRecord(TypedDict, total=False):
    """The last goal that fsrig gave a socket."""

    goal: dict[str, Any]  # the fields of Goal
    accepted: dict[str, int]  # the fields of the Layout that ipmctl made of it
    boot_id: str | None  # None once it is applied
    applied: float  # when fsrig saw that it was
    made: bool  # by fsrig, and not found pending


def record_path(state_dir: Path, socket: int) -> Path:
    return state_dir / "pmem" / "goals" / f"socket{socket}.json"


def recorded(state_dir: Path) -> dict[int, GoalRecord]:
    """By socket."""
    records = map(journal.read, sorted(record_path(state_dir, 0).parent.glob("socket*.json")))
    return {record["goal"]["socket"]: record for record in records}


def is_to_be_withdrawn(socket: int, params: Params) -> bool:
    """For teardown: a goal belongs to the targets on its socket."""
    return params.get("only") is None or socket in (spec.socket for spec in namespace_specs(params["only"]))


def asked(specs: list[NamespaceSpec]) -> dict[int, Goal]:
    """A goal for each socket that a target names, and for no other."""
    first: dict[int, NamespaceSpec] = {}
    for spec in specs:
        if spec.socket is None:
            continue
        other = first.setdefault(spec.socket, spec)
        if (other.interleaved, other.memory_mode) != (spec.interleaved, spec.memory_mode):
            raise FsrigError(
                f"{other} and {spec} ask for different layouts of socket {spec.socket}. "
                "Give both the same interleaved and memory_mode."
            )
    return {socket: Goal(socket, spec.interleaved, spec.memory_mode) for socket, spec in first.items()}


def guess(specs: list[NamespaceSpec]) -> Plan:
    """The goals that sysfs shows to be needed, before ipmctl is installed. It cannot see Memory Mode."""
    result = Plan({})
    fitted, regions = [module.socket for module in nvdimm.modules()], nvdimm.regions()
    for number, goal in asked(specs).items():
        ways = max((len(region.modules) for region in regions if region.socket == number), default=0)
        if number in fitted and not _is_as_wide(ways, goal, fitted.count(number)):
            result.steps.append(Step(goal, create=True, reboot=True))
    return result


def plan(specs: list[NamespaceSpec], state_dir: Path, retry: bool = False) -> Plan:
    """Compare what ipmctl shows with what the targets ask."""
    goals = asked(specs)
    result = Plan(ipmctl.sockets())
    named = {one.socket for spec in specs if spec.region for one in namespaces.candidates(spec, state_dir)}
    for number, socket in result.sockets.items():
        if number not in goals and number not in named:
            continue
        faults = _module_faults(socket)
        result.problems += faults
        result.warnings += [
            f"module {dimm.id} on socket {number} reports its health as {dimm.health}, which may slow it."
            for dimm in socket.dimms
            if _is_worn(dimm.health)
        ]
        if number in goals and not faults:
            try:
                result.steps.append(_step(goals[number], socket, state_dir, retry))
            except FsrigError as error:
                result.problems.append(str(error))
    for number, socket in result.sockets.items():
        if socket.goal and number not in goals and (result.replaced or number in named):
            result.problems.append(
                f"socket {number} has a pending goal that no target asks for, and the next reboot would "
                "erase its regions. Reboot by hand to apply it, or withdraw it with "
                f"`{' '.join(ipmctl.delete_command(number))}`."
            )
    unlisted = {
        number: obstacles.disagreement(number, None) for number in goals.keys() - result.sockets.keys()
    }
    result.problems += filter(None, unlisted.values())
    if result.sockets:
        placed = [spec for spec in specs if spec.socket is not None and not unlisted.get(spec.socket)]
        result.problems += _misplaced(placed, result.sockets)
    elif any(module.optane for module in nvdimm.modules()):
        result.warnings.append("ipmctl finds none of the Optane modules, so their layout is taken as it is.")
    return result


def is_recorded(socket: Socket, record: GoalRecord) -> bool:
    """Whether a socket has a goal, and it is still the one in the record."""
    return socket.goal is not None and _fits(socket.goal, Goal(**record["goal"]), socket, record)


def _is_worn(health: str) -> bool:
    return health.lower().replace("-", "").startswith("noncritical")


def _module_faults(socket: Socket) -> list[str]:
    faults = []
    for dimm in socket.dimms:
        which = f"module {dimm.id} on socket {socket.id}"
        if dimm.health != "Healthy" and not _is_worn(dimm.health):
            faults.append(
                f"{which} reports its health as {dimm.health}. See `ipmctl show -a -dimm {dimm.id}`, "
                "and replace the module or use another socket."
            )
        elif dimm.security & {"Locked", "Exceeded"}:
            faults.append(
                f"{which} is locked, so what it holds cannot be checked. Unlock it in the BIOS setup, "
                "or use another socket."
            )
    return faults


def _misplaced(specs: list[NamespaceSpec], sockets: dict[int, Socket]) -> list[str]:
    """Targets that no goal could give a region of their own."""
    problems = []
    for spec in specs:
        if spec.socket is None:
            continue
        if spec.socket not in sockets:
            fitted = ", ".join(map(str, sockets))
            problems.append(
                f"{spec} is on socket {spec.socket}, which has no modules. Choose from: {fitted}."
            )
            continue
        ids = [dimm.id for dimm in sockets[spec.socket].dimms]
        # A preference can make ipmctl print serial numbers in place of handles.
        handles = [int(one, 16) for one in ids if one.startswith("0x")]
        if spec.module is None and not spec.interleaved and len(ids) > 1:
            problems.append(
                f"{spec} is not interleaved: each module is a region. Add module, one of: {', '.join(ids)}."
            )
        elif spec.module is not None and handles and spec.module not in handles:
            problems.append(
                f"{spec} names module {spec.module:#06x}, but socket {spec.socket} has {', '.join(ids)}."
            )
    return problems


def _step(goal: Goal, socket: Socket, state_dir: Path, retry: bool) -> Step:
    record: GoalRecord = journal.read(record_path(state_dir, socket.id), {})
    if record.get("goal") != asdict(goal):
        record = {}
    if not obstacles.broken_regions(socket):
        disagreement = obstacles.disagreement(socket.id, socket)
        if disagreement:
            raise FsrigError(disagreement)
        if _fits(socket.layout, goal, socket, record):
            # Even a goal for the same layout would erase the target at the next reboot.
            return Step(goal, withdraw=socket.goal is not None)
    ignored = record.get("accepted") and record["boot_id"] not in (None, boot_id())
    if obstacles.may_hide_data(socket):
        raise FsrigError((f"{_ignored(goal)}, and " if ignored else "") + _hidden(goal, socket))
    if ignored and not retry:
        raise FsrigError(f"{_ignored(goal)}: {_outcome(socket)}")
    _check_applicable(goal, socket)
    if socket.goal and _fits(socket.goal, goal, socket, record):
        return Step(goal, reboot=True)
    if socket.goal:
        # ipmctl can be asked about the new goal only once this one is withdrawn.
        return Step(goal, withdraw=True, create=True, reboot=True)
    return Step(goal, create=True, reboot=True, cautions=_rehearse(goal, socket))


def _rehearse(goal: Goal, socket: Socket) -> tuple[str, ...]:
    try:
        said = ipmctl.rehearse(socket.id, goal.interleaved, goal.memory_mode)
    except FsrigError as error:
        raise FsrigError(
            f"socket {socket.id} cannot be given its goal ({goal}): {str(error).rstrip('.')}. Nothing was "
            "erased. Fix that, or ask for another layout."
        ) from None
    return tuple(f"ipmctl warns of the goal for socket {socket.id}: {line}" for line in said)


def _is_as_wide(ways: int, goal: Goal, modules: int) -> bool:
    # A lone module shows as not interleaved, whatever was asked.
    return ways > 0 and (ways > 1) == (goal.interleaved and modules > 1)


def _fits(layout: Layout, goal: Goal, socket: Socket, record: GoalRecord) -> bool:
    if not _is_as_wide(layout.ways, goal, len(socket.dimms)):
        return False
    shares = [(goal.memory_mode, 100 - goal.memory_mode)]
    if record.get("accepted"):
        # A processor's limit on mapped memory can make ipmctl accept much less than was asked.
        shares.append(_shares(Layout(**record["accepted"]), socket))
    memory, app_direct = _shares(layout, socket)
    return any(
        bool(memory) == bool(for_memory)
        and max(abs(memory - for_memory), abs(app_direct - for_app)) <= _SLACK
        for for_memory, for_app in shares
    )


def _shares(layout: Layout, socket: Socket) -> tuple[int, int]:
    return round(100 * layout.memory / socket.capacity), round(100 * layout.app_direct / socket.capacity)


def _check_applicable(goal: Goal, socket: Socket) -> None:
    """Refuse a goal that is known not to be applied, before it costs the namespaces and a reboot."""
    secured = [dimm.id for dimm in socket.dimms if "Unlocked" in dimm.security]
    if secured:
        raise FsrigError(
            f"socket {socket.id} needs a new goal, which the BIOS will not apply while a passphrase is set "
            f"on {', '.join(secured)}. Disable the modules' security in the BIOS setup."
        )
    if any(dimm.firmware.startswith("01.") for dimm in socket.dimms):
        version = ipmctl.version()
        if version in BAD_BUILDS:
            raise FsrigError(
                f"socket {socket.id} needs a new goal, but ipmctl {version} writes goals that its "
                "100-series modules do not apply. Install a later ipmctl."
            )
    misplaced = [dimm.id for dimm in socket.dimms if dimm.misplaced]
    # ipmctl leaves such modules out of every goal but this one.
    if misplaced and (goal.interleaved or goal.memory_mode):
        raise FsrigError(
            f"socket {socket.id} needs a new goal, which would leave out {', '.join(misplaced)}: their slots "
            "break the platform's population rules. Move them as the server's manual says."
        )
    if any(dimm.mixed_sku for dimm in socket.dimms):
        raise FsrigError(
            f"socket {socket.id} needs a new goal, which ipmctl refuses while the host has modules of mixed "
            "SKUs. See `ipmctl show -a -dimm`, and take out those that differ."
        )
    obstacle = ipmctl.platform_obstacle(socket)
    if obstacle:
        raise FsrigError(
            f"socket {socket.id} needs a new goal, but {obstacle}. Change that in the BIOS setup, or make "
            "the goal there."
        )


def _hidden(goal: Goal, socket: Socket) -> str:
    causes = "; ".join(filter(None, [*obstacles.broken_regions(socket), obstacles.failures(socket)]))
    command = ipmctl.create_command(socket.id, goal.interleaved, goal.memory_mode, force=False)
    return (
        f"socket {socket.id} may hold data that cannot be looked at: {causes}. Nothing was changed. Put "
        "every module back in its slot, and see `ipmctl start -diagnostic config`. If all on this socket can "
        f"go, run `{' '.join(command)}` and reboot."
    )


def _ignored(goal: Goal) -> str:
    return f"the BIOS did not apply the goal for socket {goal.socket} ({goal})"


def _outcome(socket: Socket) -> str:
    layout = socket.layout
    verdict = "it is still pending" if socket.goal else obstacles.failures(socket) or "it is gone"
    return (
        f"{verdict}. After a reboot the socket has {format_size(layout.app_direct)} of "
        f"{'interleaved ' if layout.ways > 1 else ''}App Direct and {format_size(layout.memory)} in Memory "
        "Mode. See `ipmctl start -diagnostic config`, the BIOS's memory mode (1LM, 2LM) and which slots are "
        "filled. To try once more, add: -e ipmctl_retry=true"
    )
