"""Every timing in docs/performance.md, one after another. A peer that disagrees stops it.

Usage: python -m benchmarks [--released ITS/bin/lossmodel]
"""

import subprocess
import sys

if __name__ == "__main__":
    for name in ("command", "sampling", "regression", "em", "annual", "reading", "interfaces"):
        print(f"\n## {name}\n", flush=True)
        arguments = sys.argv[1:] if name == "command" else []
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments], check=True)
