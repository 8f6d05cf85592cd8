"""Threads, forks, interruption, instruction sets and size limits."""

import multiprocessing
import os
import pickle
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_limits

import nostra
from nostra import _core
from nostra.runtime.progress import progress
from nostra.runtime.threads import map_in_threads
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


def run(script, **environment):
    command = [sys.executable, "-c", "import numpy as np, nostra\n" + textwrap.dedent(script)]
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
    import threading

    with threadpool_limits(1, "openmp"):
        assert _core.available_threads() == 1
        threads = map_in_threads(
            lambda _: threading.get_ident(), range(50), total=50, n_jobs=None, description=""
        )
        assert len(set(threads)) == 1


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
