"""Every timing in docs/performance.md, one after another. A peer that disagrees stops it.

Usage: python -m benchmarks [FOLDER OF PUBLIC CLAIM FILES]
"""

import subprocess
import sys

TAKE_A_FOLDER = ("annual", "command", "scaling")

if __name__ == "__main__":
    for name in ("sampling", "em", "annual", "reading", "command", "scaling", "interfaces"):
        print(f"\n## {name}\n", flush=True)
        arguments = sys.argv[1:] if name in TAKE_A_FOLDER else []
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments], check=True)
