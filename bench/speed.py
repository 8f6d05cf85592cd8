"""Time whole public calls beside their peers, and print a Markdown table.

Usage: python bench/speed.py [--no-r] [GROUP ...]
"""

import argparse
import math
import warnings

import speed_clustering  # noqa: F401  (these register their groups)
import speed_components  # noqa: F401
import speed_likelihood  # noqa: F401
import speed_regression  # noqa: F401
from measure import R_TIME_LIMIT, extra_megabytes, seconds
from nostra import _core
from workloads import GROUPS, RPeer, Workload


def against(name: str, theirs: float | None, ours: float) -> str:
    if theirs is None:
        return f"{name}: not installed"
    if theirs == math.inf:
        return f"{name}: stopped after {R_TIME_LIMIT} s"
    ratio = max(theirs / ours, ours / theirs)
    figure = f"{ratio:,.0f}" if ratio >= 20 else f"{ratio:.1f}"
    return f"{figure}× {'as fast as' if theirs >= ours else 'the time of'} {name}"


def row(work: Workload, with_r: bool) -> str:
    calls = {name: peer for name, peer in work.peers.items() if not isinstance(peer, RPeer)}
    memory = extra_megabytes(work.ours)
    ours, *others = seconds([work.ours, *calls.values()])
    times: dict[str, float | None] = dict(zip(calls, others, strict=True))
    if with_r:
        times |= {name: peer.seconds() for name, peer in work.peers.items() if name not in calls}
    ratios = "; ".join(against(name, theirs, ours) for name, theirs in times.items())
    return f"| {work.name} | {float(f'{1000 * ours:.3g}'):,g} | {memory:,.0f} | {ratios} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; by default all")
    parser.add_argument("--no-r", action="store_true", help="skip R's peers, which take minutes")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print(f"{_core.available_threads()} threads, {_core.instruction_set}\n")
    print("| Work | ms | Extra MB | Beside |\n|---|--:|--:|---|")
    for name in arguments.groups or GROUPS:
        for work in GROUPS[name]():
            print(row(work, not arguments.no_r), flush=True)


if __name__ == "__main__":
    main()
