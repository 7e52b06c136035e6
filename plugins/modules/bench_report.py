from __future__ import annotations

DOCUMENTATION = """
module: bench_report
short_description: Write the report and tell whether everything was measured
description: A step of the results role, which documents its variables. It runs on the control node.
author: The fsrig developers
"""
