"""Runs in the VM, and uses none of fsrig's code."""

import json
import subprocess


def output(command):
    return subprocess.run(command.split(), check=True, stdout=subprocess.PIPE, text=True).stdout


regions = {region["numa_node"]: region for region in json.loads(output("ndctl list -RNv"))["regions"]}
for node, page_map, labels, kind in ((0, "mem", "4", "xfs"), (1, "dev", "5", "ext4")):
    (namespace,) = regions[node]["namespaces"]
    assert (namespace["mode"], namespace["map"]) == ("fsdax", page_map), namespace
    assert output(f"cat /sys/bus/nd/devices/{regions[node]['dev']}/nstype").strip() == labels

    folder = f"/mnt/fsrig/socket{node}"
    (mount,) = json.loads(output(f"findmnt --json {folder}"))["filesystems"]
    assert (mount["source"], mount["fstype"]) == (f"/dev/{namespace['blockdev']}", kind), mount
    assert {"dax", "dax=always"} & set(mount["options"].split(",")), mount

    # The libpmem engine refuses a file that is not on DAX.
    job = "--name=verify --thread --ioengine=libpmem --direct=1 --sync=1 --rw=write --bs=256 --size=2m"
    report = output(f"/root/fio --output-format=json --directory={folder} {job}")
    result = json.loads(report[report.index("{") :])
    assert result["fio version"].startswith("fio-3.33"), result["fio version"]
    assert (result["jobs"][0]["error"], result["jobs"][0]["write"]["io_bytes"]) == (0, 2 * 1024**2)

geometry = output("xfs_info /mnt/fsrig/socket0").replace(",", " ").split()
assert {"isize=2048", "reflink=0", "sunit=512", "swidth=512"} <= set(geometry), geometry
assert output("xfs_io -c extsize /mnt/fsrig/socket0").startswith("[2097152]")
