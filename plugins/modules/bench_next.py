from __future__ import annotations

DOCUMENTATION = """
module: bench_next
short_description: Choose a host's next block
description: A step of the bench role, which documents its variables. It runs on the control node.
author: The fsrig developers
"""
