"""Clocks and tables for the benchmarks."""

import statistics
import subprocess
import sys
import time


def seconds(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def medians(jobs, rounds):
    """Each job's median time after one run to warm up. They take turns, so noise hits them alike."""
    times = [[seconds(job) for job in jobs] for _ in range(rounds + 1)][1:]
    return [statistics.median(each) for each in zip(*times, strict=True)]


def command(*arguments, **manner):
    subprocess.run([*map(str, arguments)], check=True, capture_output=True, **manner)


def amacrine(*arguments, **manner):
    command(sys.executable, "-m", "amacrine", *arguments, **manner)


def heading(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
