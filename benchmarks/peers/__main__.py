"""Print the table of speeds. It needs the extra "benchmark", and SPIKEISING_DATA.

python -m benchmarks.peers [WORD ...]     only the rows whose key has one of these words
"""

import os
import platform
import sys
from functools import partial
from importlib.metadata import version

os.environ["TQDM_DISABLE"] = "1"

import spikeising as si
from benchmarks.peers.binning import binning
from benchmarks.peers.fitting import boltzmann, pseudolikelihood, two_threads
from benchmarks.peers.kinetic import kinetic
from benchmarks.peers.sampling import gibbs
from benchmarks.peers.start_up import start_up
from benchmarks.peers.timing import HEADER
from benchmarks.peers.vectors import vector_instructions
from spikeising._compute import thread_count

LARGE = "300 units × 180,000 bins"
PACKAGES = "spikeising", "numpy", "numba", "scikit-learn", "dwave-samplers", "elephant"
ROWS = {
    "pseudolikelihood-40": partial(pseudolikelihood, "retina-40", "80×"),
    "pseudolikelihood-160": partial(pseudolikelihood, "retina-160", "30×"),
    "pseudolikelihood-300": partial(pseudolikelihood, LARGE, "300×"),
    "kinetic": partial(kinetic, "15×"),
    "boltzmann-40": partial(boltzmann, "retina-40"),
    "boltzmann-160": partial(boltzmann, "retina-160"),
    "gibbs-40": partial(gibbs, 40, "10×"),
    "gibbs-300": partial(gibbs, 300, "35×"),
    "binning": binning,
    "threads-fit": partial(two_threads, LARGE, "fit", lambda x: si.fit(x).model.J),
    "threads-errors": partial(two_threads, LARGE, "fit and errors", lambda x: si.fit(x).J_error),
    "vectors": lambda: "\n" + vector_instructions(),
    "start-up": lambda: "\n" + start_up(),
}


def main():
    packages = ", ".join(f"{name} {version(name)}" for name in PACKAGES)
    print(f"{thread_count()} threads, Python {platform.python_version()}, {packages}\n\n{HEADER}")
    # Compile first, so that no time below includes it.
    warm_up = si.binarize(si.read("data"), epoch="task")
    assert si.fit(warm_up).J_error.any()
    assert si.fit(warm_up, "boltzmann", rng=0).converged
    assert si.fit(warm_up, "kinetic").converged
    for key, row in ROWS.items():
        if any(word in key for word in sys.argv[1:] or [""]):
            print(row(), flush=True)


if __name__ == "__main__":
    main()
