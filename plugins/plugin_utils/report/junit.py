"""A run's claims as the test cases of a JUnit XML file, for CI servers."""

from collections.abc import Collection, Sequence
from xml.etree import ElementTree

from ..analysis.findings import Finding
from ..verdicts.judging import CONTRADICTED, HOLDS
from .rendering import printable


def as_xml(study: str, findings: Sequence[Finding], fail_on: Collection[str]) -> bytes:
    """A claim fails if it is contradicted, or its verdict is in `fail_on`. Other open ones are skipped."""
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name=printable(study))
    for finding in findings:
        verdict, place = finding.result.verdict, ".".join(filter(None, (study, finding.host, finding.target)))
        case = ElementTree.SubElement(
            suite, "testcase", classname=printable(place), name=printable(finding.id)
        )
        if verdict != HOLDS:
            tag = "failure" if verdict in (CONTRADICTED, *fail_on) else "skipped"
            ElementTree.SubElement(case, tag, message=printable(f"{verdict}: {finding.reason}"))
        lines = filter(None, (finding.claim.says, finding.reason, finding.notice, *finding.remarks))
        ElementTree.SubElement(case, "system-out").text = printable("\n".join(lines))
    for name, tag in {
        "tests": "testcase",
        "failures": "failure",
        "errors": "error",
        "skipped": "skipped",
    }.items():
        suite.set(name, str(len(suite.findall(f".//{tag}"))))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True)) + b"\n"
