"""An engine double: it holds EFIT's dialogue, keeps its core busy, and writes files that EFIT once wrote.

    engine.py RECORDED SECONDS SLICES {steadily,together} {spin,sleep} GRID

SLICES take it SECONDS whatever else the machine does, so a run's overhead is not lost in its own scatter.
"""

import os
import sys
import time
from pathlib import Path


def main(recorded: str, seconds: str, slices: str, manner: str, waiting: str, _grid: str) -> None:
    began = time.monotonic()
    _mode, _count, *kfiles = sys.stdin.read().split()
    files = {kind: [path.read_bytes() for path in sorted(Path(recorded).glob(f"{kind}*"))] for kind in "agm"}
    for index, kfile in enumerate(kfiles):
        Path(kfile).read_bytes()
        share = 1 if manner == "together" else (index + 1) / int(slices)
        while (left_s := began + share * float(seconds) - time.monotonic()) > 0:
            if waiting == "spin":
                os.sched_yield()
            else:
                time.sleep(left_s)
        for kind, contents in files.items():
            Path(kind + kfile[1:]).write_bytes(contents[index % len(contents)])


if __name__ == "__main__":
    main(*sys.argv[1:])
