"""Which steps of a playbook --tags and --skip-tags choose. Each step has its role's name as a tag."""

from ...module_utils.errors import FsrigError

_ANSIBLES_OWN = {"all", "tagged", "untagged", "always", "never"}


def chosen(steps: list[str], inherited: set[str], run: set[str], skip: set[str], needs_all: str) -> list[str]:
    """`inherited` are the tags that every step has. The step `needs_all` runs all the others too."""
    shared = (inherited - {"always"}) | {"all", "tagged"}
    found = [step for step in steps if run & {step, *shared} and not skip & {step, *shared}]
    if needs_all not in found:
        return found
    if skipped := [step for step in steps if step in skip]:
        raise FsrigError(
            f"--skip-tags leaves out {', '.join(skipped)}, but measuring needs every step. "
            f"Nothing was changed. To get the host ready and measure nothing, skip {needs_all} too."
        )
    return steps


def require_known(steps: list[str], found: list[str], given: set[str]) -> None:
    """Ansible takes any tag, and would report success after running nothing."""
    listing = f"Nothing was changed. This playbook's tags are: {', '.join(steps)}."
    if unknown := sorted(given - {*steps, *_ANSIBLES_OWN}):
        raise FsrigError(f"No step has the tag {' or '.join(unknown)}. {listing}")
    if not found:
        raise FsrigError(f"The tags leave out every step. {listing}")
