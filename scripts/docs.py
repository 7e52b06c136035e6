"""Write the generated pages and the study schema. With --check, only compare them."""

import json
import sys

from ansible_collections.fsrig.testbed.plugins.plugin_utils.study.editors import json_schema
from pages import ROOT, roles, studies, study_keys, tools, variables


def main() -> None:
    files = {
        "docs/reference/study.md": study_keys.page(),
        "docs/reference/tools.md": tools.page(),
        "docs/reference/variables.md": variables.page(),
        "studies/study.schema.json": json.dumps(json_schema(), indent=1) + "\n",
        **studies.pages(),
        **roles.pages(),
    }
    for name, text in files.items():
        path = ROOT / name
        if path.exists() and path.read_text() == text:
            continue
        if sys.argv[1:] == ["--check"]:
            sys.exit(f"{name} is out of date. Run: make docs")
        path.write_text(text)


if __name__ == "__main__":
    main()
