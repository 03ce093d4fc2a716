"""The crash test at full size: `python -m benchmarks.crashes [SEED]`. It needs idle cores."""

import asyncio
import logging
import sys
import tempfile
from pathlib import Path

from tests.acceptance.crashes import Storm

logging.getLogger("aiohttp.server").disabled = True  # It reports each client that a kill cut off.
with tempfile.TemporaryDirectory() as folder:
    seed = int(sys.argv[1]) if sys.argv[1:] else 1
    tally = asyncio.run(
        Storm(Path(folder), seed=seed, kills=220, one_shots=4500, patient=True).run()
    )
print(
    *(f"{number:7,} {what}" for what, number in tally.counts.items()), *tally.broken[:40], sep="\n"
)
sys.exit(bool(tally.broken))
