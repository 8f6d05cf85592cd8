"""Threads, forks, interruption, instruction sets and size limits."""

import multiprocessing
import os
import pickle
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

import nostra
from nostra import _core
from nostra.runtime.memory import memory_limit
from nostra.runtime.progress import progress
from nostra.runtime.threads import map_in_threads, threads
from oracles import survey

X, Y = survey(20_000)
PLANTED = nostra.datasets.make_planted_groups(60, 1500, random_state=0)[0]

measures_memory = pytest.mark.skipif(
    sys.platform != "linux" or "asan" in os.environ.get("LD_PRELOAD", ""),
    reason="needs Linux's memory accounting, without a sanitizer's own mappings",
)


def both_methods(_=None):
    model = nostra.OptimalScalingRegressor("monotone").fit(X, Y)
    return np.concatenate([model.predict(X), nostra.COSA(n_steps=5).fit(PLANTED).distances_[0]])


needs_two_threads = pytest.mark.skipif(_core.available_threads() < 2, reason="has one thread")


def run(script, imports="numpy as np, nostra", **environment):
    command = [sys.executable, "-c", f"import {imports}\n" + textwrap.dedent(script)]
    done = subprocess.run(
        command, capture_output=True, env=os.environ | environment, timeout=600, check=False
    )
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def test_fits_run_from_several_threads_and_under_joblib():
    expected = both_methods()
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(both_methods, range(4))), [expected] * 4)
    model = nostra.OptimalScalingRegressor("monotone")
    for fitted in joblib.Parallel(2)(joblib.delayed(model.fit)(X, Y) for _ in range(2)):
        assert_array_equal(fitted.predict(X), expected[: len(X)])


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_after_a_threaded_fit_can_fit():
    expected = both_methods()
    child = multiprocessing.get_context("fork").Process(
        target=lambda: assert_array_equal(both_methods(), expected)
    )
    child.start()
    child.join(120)
    child.kill()
    assert child.exitcode == 0


def test_threadpoolctl_limits_the_core_and_the_resampling_threads():
    with threadpool_limits(1, "openmp"):
        assert _core.available_threads() == 1
        used = map_in_threads(
            lambda _: threading.get_ident(), range(50), total=50, n_jobs=None, description=""
        )
        assert len(set(used)) == 1


@needs_two_threads
@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.parametrize("parent_used_openmp", [True, False])
def test_a_child_that_loads_the_core_after_a_fork_can_fit(parent_used_openmp):
    script = f"""
        if {parent_used_openmp}:  # a parallel region, as in LightGBM
            region = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: None)
            ctypes.CDLL("libgomp.so.1").GOMP_parallel(region, None, 2, 0)
        if os.fork() == 0:
            signal.alarm(120)
            import numpy as np, nostra
            X = np.random.default_rng(0).random((50_000, 8))
            r2 = nostra.OptimalScalingRegressor().fit(X, X[:, 0]).r2_
            print(round(r2), nostra._core.available_threads() > 1, end="", flush=True)
            os._exit(0)
        os.wait()
    """
    # Clang's build has another OpenMP library, whose threads the parent has not touched.
    shares_library = b"libgomp" in Path(_core.__file__).read_bytes()
    output = run(script, "ctypes, os, signal", OMP_NUM_THREADS="2").decode()
    assert output == f"1 {not (parent_used_openmp and shares_library)}"


@needs_two_threads
def test_threadpoolctl_limits_a_first_use():
    script = """
        with threadpoolctl.threadpool_limits(1):
            from nostra.runtime.threads import thread_count
            print(thread_count(None), end="")
    """
    assert run(script, "nostra, threadpoolctl", OMP_NUM_THREADS="2") == b"1"


def test_the_default_obeys_the_cores_that_joblib_allows():
    script = "from nostra.runtime.threads import thread_count; print(thread_count(None), end='')"
    assert (
        run("import os; os.environ.pop('OMP_NUM_THREADS', '')\n" + script, LOKY_MAX_CPU_COUNT="1")
        == b"1"
    )


def blas_threads(_=None):
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


@needs_two_threads
def test_n_jobs_limits_blas_and_never_raises_it():
    before = blas_threads()
    with threads(1):
        assert set(blas_threads()) == {1}
    (in_task,) = map_in_threads(blas_threads, [0], total=1, n_jobs=1, description="")
    assert set(in_task) == {1}
    with threadpool_limits(1, "blas"), threads(2):
        assert set(blas_threads()) == {1}
    assert blas_threads() == before


@needs_two_threads
def test_overlapping_fits_leave_blas_as_it_was():
    before, entered, may_leave = blas_threads(), threading.Event(), threading.Event()

    def outlast():
        with threads(1):
            entered.set()
            may_leave.wait()

    other = threading.Thread(target=outlast)
    with threads(1):
        other.start()
        entered.wait()
    may_leave.set()
    other.join()
    assert blas_threads() == before


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", {"memory.max": "5000"}),
        ("0::/job/step", {"job/step/memory.max": "max", "job/memory.max": "5000"}),
        ("5:cpu:/\n4:memory:/docker/a", {"memory/memory.limit_in_bytes": "5000"}),
    ],
    ids=["a container", "a group above", "version 1"],
)
def test_the_memory_limit_counts_control_groups(tmp_path, membership, files):
    assert memory_limit(tmp_path) > 2**27
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert memory_limit(tmp_path) == 5000


@measures_memory
def test_a_failed_allocation_in_the_core_says_what_to_do():
    script = """
        import resource
        from nostra import _core
        resource.setrlimit(resource.RLIMIT_AS, (4 * 2**30, 4 * 2**30))
        try:  # a count for each of a billion categories
            _core.summarise([np.zeros(10, np.int8)], [10**9], [None], None)
        except MemoryError as error:
            print(error)
    """
    assert run(script).startswith(b"nostra ran out of memory. Use fewer rows")


ENDLESS = {
    "sweeps": "nostra.AdditiveComponentsRegressor('nom' + '(1000000)' * 1000).fit(X, y)",
    "proof": "nostra.OptimalScalingRegressor('monotone', search='exact').fit(X, y)",
    "resamples": "nostra.compare(X, y, ['nom' + '(1000000)' * 1000])",
    "cosa": "nostra.COSA(n_steps=10**6, relax=1e-6).fit(X.repeat(3, axis=0))",
}


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize("work", ENDLESS)
def test_ctrl_c_stops_work_that_would_not_end(work):
    script = f"""
        import os, signal, threading
        random = np.random.default_rng(0)
        X, y = random.standard_normal((1000, 80)), random.standard_normal(1000)
        nostra.COSA  # load everything first
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.7, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            {ENDLESS[work]}
        except KeyboardInterrupt:
            print("stopped", end="")
    """
    assert run(script) == b"stopped"


@pytest.mark.parametrize("name", _core.supported_instruction_sets)
def test_every_instruction_set_gives_the_same_results(name):
    script = """
        import pickle, sys
        from test_runtime import _core, both_methods
        sys.stdout.buffer.write(pickle.dumps((_core.instruction_set, both_methods())))
    """
    path = os.pathsep.join([os.path.dirname(__file__), *sys.path])
    used, results = pickle.loads(run(script, NOSTRA_SIMD=name, PYTHONPATH=path))
    assert used == name
    assert_allclose(results, both_methods(), atol=1e-9)


def test_importing_loads_neither_matplotlib_nor_dask():
    script = "import sys; nostra.COSA; print({'matplotlib', 'dask'} & set(sys.modules), end='')"
    assert run(script) == b"set()"


def test_a_progress_bar_appears_only_in_a_terminal(monkeypatch):
    with progress(3, "Work") as advance:
        assert not hasattr(advance, "__self__")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with progress(3, "Work") as advance:
        advance()
        assert (advance.__self__.n, advance.__self__.total) == (1, 3)


@measures_memory
def test_work_past_the_limits_is_refused_under_a_cap_on_memory():
    script = """
        import resource
        nostra.COSA
        resource.setrlimit(resource.RLIMIT_AS, (4 * 2**30, 4 * 2**30))
        X = np.random.default_rng(0).standard_normal((200_000, 2))
        fit = lambda model: model.fit(X, X[:, 0])
        for work in [
            lambda: fit(nostra.COSA()),
            lambda: nostra.COSA().fit(X[:20_000]),
            lambda: nostra.Spline(n_knots=10**9),
            lambda: nostra.Spline(degree=10**9),
            lambda: nostra.Ordinal(bins=10**9),
            lambda: fit(nostra.AdditiveComponentsRegressor("lin," * 10**7 + "lin")),
            lambda: fit(nostra.AdditiveComponentsRegressor([nostra.Component()] * 10**6)),
            lambda: nostra.bootstrap(nostra.OptimalScalingRegressor(), X, X[:, 0], 10**9),
        ]:
            try:
                work()
            except ValueError as error:
                print(str(error).splitlines()[0])
    """
    words = ["GB", "GB", "500", "10", "1,000", "1,000", "1,000", "GB"]
    for word, message in zip(words, run(script).decode().splitlines(), strict=True):
        assert word in message


@measures_memory
@pytest.mark.parametrize(
    ("shape", "work", "share"),
    [
        ((1_000_000, 66), "nostra.OptimalScalingRegressor().fit(X, y)", 0.2),
        ((200_000, 20), "nostra.OptimalScalingRegressorCV('numeric', alphas=3000).fit(X, y)", 1.5),
    ],
    ids=["a million rows", "a long penalty grid"],
)
def test_extra_memory_stays_small_beside_the_table(shape, work, share):
    script = f"""
        import resource
        nostra.COSA
        X = np.random.default_rng(0).random({shape})
        y = X[:, 0] + X[:, 1] ** 2
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        {work}
        print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * 1024 / X.nbytes)
    """
    assert float(run(script)) < share
