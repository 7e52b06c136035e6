"""The filter `packages`, given the vars file that the fsrig role would load for a host."""

import yaml
from ansible_collections.fsrig.testbed.plugins.plugin_utils.builds import packages as lookup

from tests.support.native import ROOT


def packages(needs, host, overrides=None):
    name = "Ubuntu" if host["os"]["id"] == "ubuntu" else host["os"]["family"]
    distribution = yaml.safe_load((ROOT / f"roles/fsrig/vars/{name}.yml").read_text())
    return lookup.packages(needs, host, overrides, distribution)
