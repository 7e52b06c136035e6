from __future__ import annotations

DOCUMENTATION = """
module: bench_open
short_description: Check the study, and name or find the run
description: A step of the bench role, which documents its variables. It runs on the control node.
author: The fsrig developers
"""
