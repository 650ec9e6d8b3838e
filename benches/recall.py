"""Time recall through `Runtime` beside FAISS IndexFlatIP, and check it against a NumPy scan.

Both get the same unit vectors and the same held-out queries, in alternating rounds. Cortexel
also weights each memory by its utility, which FAISS does not have to do.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np
import sentences
from common import DATA, Comparison, Matrix, build_bench, report
from threadpoolctl import threadpool_info  # type: ignore[import-untyped]

# FAISS ships an OpenBLAS that is older than some AVX-512 CPUs and gives them a slower kernel.
# The choice is read when the library loads.
if any(pool.get("architecture") == "SkylakeX" for pool in threadpool_info()):
    os.environ.setdefault("OPENBLAS_CORETYPE", "SkylakeX")

import faiss

K = 10
DIMENSION = sentences.DIMENSION
BATCH = 256
MAX_ROWS = 100_000
MAX_ROUNDS = (sentences.COUNT - MAX_ROWS) // BATCH - 1
UTILITY_WEIGHTS = (0.1, 1.0)
# Memories are deposited in cohorts, evenly over some half-lives, so utilities run from 1/16 to 1.
COHORTS = 200
HALF_LIVES = 4
# Idle OpenMP and BLAS threads spin for a while, which would be charged to whoever runs next.
SETTLE_SECONDS = 0.15


@dataclass(frozen=True)
class Faiss:
    """An IndexFlatIP with one way of running it."""

    index: faiss.IndexFlatIP
    threads: int
    blas: bool

    def seconds(self, queries: Matrix, per_call: int) -> float:
        """Return the median time of a call."""
        faiss.omp_set_num_threads(self.threads)
        faiss.cvar.distance_compute_blas_threshold = 0 if self.blas else 2**31 - 1
        times = []
        for call in queries.reshape(-1, per_call, DIMENSION):
            start = time.perf_counter()
            self.index.search(call, K)
            times.append(time.perf_counter() - start)
        return median(times)

    def __str__(self) -> str:
        return f"{self.threads} thread(s), {'BLAS' if self.blas else 'direct'}"


def faiss_contenders(index: faiss.IndexFlatIP, queries: Matrix, per_call: int) -> list[Faiss]:
    """Return, for each thread count, the faster of FAISS's two routines on a trial."""
    cores = os.cpu_count() or 1
    counts = {cores} | {2**power for power in range(cores.bit_length())}
    trial = queries[: max(per_call, 5)]
    return [
        min(
            (Faiss(index, threads, blas) for blas in (False, True)),
            key=lambda contender: contender.seconds(trial, per_call),
        )
        for threads in sorted(counts)
    ]


def next_line(process: subprocess.Popen[str]) -> str:
    """Read a line from the Rust bench, or exit if it has stopped."""
    assert process.stdout
    line: str = process.stdout.readline()
    if not line:
        sys.exit("The Rust bench stopped.")
    return line.strip()


@dataclass(frozen=True)
class Cortexel:
    """A running `recall` bench, which holds a filled `Runtime` and searches on request."""

    process: subprocess.Popen[str]
    vectors: Matrix
    utility_weight: float

    def search(
        self, queries: Matrix, per_call: int, approximate: bool = False
    ) -> tuple[float, np.ndarray]:
        """Return the median time of a call, and the rows found for each query."""
        assert self.process.stdin
        request = {"queries": queries.ravel().tolist(), "per_call": per_call, "k": K}
        request["approximate"] = approximate
        print(json.dumps(request), file=self.process.stdin, flush=True)
        reply = json.loads(next_line(self.process))
        return float(median(reply["seconds"])), np.array(reply["rows"])

    def seconds(self, queries: Matrix, per_call: int) -> float:
        """Return the median time of a call, having checked every result."""
        seconds, rows = self.search(queries, per_call)
        self.check(queries, rows)
        return seconds

    def check(self, queries: Matrix, rows: np.ndarray) -> None:
        """Exit unless `rows` are those of a plain scan, or tie with them to float32 precision."""
        cohort = np.arange(len(self.vectors)) // (len(self.vectors) // COHORTS)
        utility = 0.5 ** ((COHORTS - 1 - cohort) * HALF_LIVES / COHORTS)
        weights = (1 - self.utility_weight + self.utility_weight * utility).astype(np.float32)
        for cosines, found in zip(queries @ self.vectors.T, rows, strict=True):
            scores = np.minimum(cosines, cosines * weights)
            best = np.argpartition(-scores, K)[:K]
            best = best[np.argsort(-scores[best])]
            if len(set(found)) != K or not np.allclose(scores[found], scores[best], 0, 1e-6):
                sys.exit(f"Cortexel found rows {found}, but a plain scan finds {best}.")


@contextmanager
def cortexel(bench: Path, vectors: Matrix, utility_weight: float) -> Iterator[Cortexel]:
    """Start the Rust bench on `vectors` and wait until it has deposited them."""
    with tempfile.TemporaryDirectory(dir=DATA) as folder:
        path = Path(folder) / "vectors.f32"
        vectors.astype("<f4").tofile(path)
        setup = {
            "vectors": str(path),
            "dimension": DIMENSION,
            "cohorts": COHORTS,
            "half_lives": HALF_LIVES,
            "utility_weight": utility_weight,
        }
        with subprocess.Popen(
            [bench, json.dumps(setup)], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as process:
            print(f"  Cortexel, w = {utility_weight}: {next_line(process)}")
            yield Cortexel(process, vectors, utility_weight)


def compare(bench: Path, data: str, pool: Matrix, rows: int, rounds: int) -> Iterator[Comparison]:
    """Time single queries and batches over the first `rows` vectors of `pool`."""
    vectors = pool[:rows]
    trial, *held_out = pool[MAX_ROWS:].reshape(-1, BATCH, DIMENSION)
    index = faiss.IndexFlatIP(DIMENSION)
    index.add(vectors)
    single_target = 3 if rows < MAX_ROWS else {"MiniLM": 6, "random": 4}[data]
    print(f"{data}, {rows:,} rows")
    with ExitStack() as stack:
        ours = [stack.enter_context(cortexel(bench, vectors, w)) for w in UTILITY_WEIGHTS]
        for label, per_call, target in (("1 query", 1, single_target), ("batch", BATCH, 2)):
            peers = faiss_contenders(index, trial, per_call)
            runners: list[Cortexel | Faiss] = [*ours, *peers]
            times = defaultdict(list)
            for queries in held_out[:rounds]:
                for number, runner in enumerate(runners):
                    time.sleep(SETTLE_SECONDS)
                    times[number].append(runner.seconds(queries, per_call))
            medians = [median(samples) for samples in times.values()]
            peer_medians = medians[len(ours) :]
            for peer, seconds in zip(peers, peer_medians, strict=True):
                print(f"  FAISS, {label}, {peer}: {seconds * 1e3:.3f} ms")
            for weight, seconds in zip(UTILITY_WEIGHTS, medians, strict=False):
                case = f"{data}, {rows:,} rows, {label}, w = {weight}"
                yield Comparison(case, seconds, min(peer_medians), target)


def random_vectors(seed: int) -> Matrix:
    """Return unit vectors with no structure, the hardest case for the coarse bound."""
    shape = (sentences.COUNT, DIMENSION)
    vectors = np.random.default_rng(seed).standard_normal(shape, np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors


def main() -> None:
    """Run the comparisons; exit with 1 if a result is wrong or a target is missed."""
    kinds = ["MiniLM", "random"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", choices=kinds, default=kinds)
    parser.add_argument("--rounds", type=int, choices=range(1, MAX_ROUNDS + 1), default=5)
    parser.add_argument("--seed", type=int, default=0, help="picks the rows and the queries")
    args = parser.parse_args()

    bench = build_bench("recall")
    DATA.mkdir(parents=True, exist_ok=True)
    blas = [
        pool["architecture"]
        for pool in threadpool_info()
        if "faiss" in pool["filepath"] and "architecture" in pool
    ]
    print(f"FAISS {faiss.__version__}, {faiss.SIMDConfig.get_level_name()}, OpenBLAS kernel {blas}")
    comparisons: list[Comparison] = []
    for data in args.data:
        pool = random_vectors(args.seed) if data == "random" else sentences.embeddings()
        pool = np.random.default_rng(args.seed).permutation(pool)
        for rows in (MAX_ROWS, 10_000):
            comparisons += compare(bench, data, pool, rows, args.rounds)
    print(f"\nEvery result equals a NumPy scan. k = {K}; a batch is {BATCH} queries.")
    sys.exit(0 if report("FAISS flat", comparisons) else 1)


if __name__ == "__main__":
    main()
