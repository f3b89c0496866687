"""Whether the inner loops compile to vector instructions, on x86-64."""

import re

import numba

from spikeising.inference.logistic import conditionals, hessians
from spikeising.models import gibbs

KERNELS = conditionals._add_sums, hessians._add_patterns, gibbs.run_chains
PACKED = r"\bv(?:(?:add|sub|mul|div)p[sd]|p(?:add|sub)d)\b.*%[yz]mm"
SCALAR = r"\bv?(?:add|sub|mul|div)s[sd]\b"


def vector_instructions():
    """Count the arithmetic of kernels that have been run. Cached ones must be compiled afresh."""
    counts = []
    for kernel in KERNELS:
        fresh = numba.njit(kernel.py_func, error_model="numpy")
        fresh.compile(signature := kernel.signatures[0])
        code = fresh.inspect_asm(signature)
        packed, scalar = (len(re.findall(pattern, code)) for pattern in (PACKED, SCALAR))
        counts.append(f"{kernel.__name__} {packed} / {scalar}")
    return f"Arithmetic instructions, vector / scalar floating-point: {', '.join(counts)}."
