from __future__ import annotations

DOCUMENTATION = """
module: bench_plan
short_description: Record a host's environment and plan its samples
description: A step of the bench role, which documents its variables. It runs on the control node.
author: The fsrig developers
"""
