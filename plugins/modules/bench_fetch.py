from __future__ import annotations

DOCUMENTATION = """
module: bench_fetch
short_description: Fetch a running block's samples until it ends
description: A step of the results role, which documents its variables. It runs on the control node.
author: The fsrig developers
"""
