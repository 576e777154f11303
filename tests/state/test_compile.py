"""What rests on numba's internals: structs, the compiler's adjustments and the kernel cache."""

import os
import subprocess
import sys
from subprocess import PIPE

import numpy as np
import pytest

from trustream.methods import warm_up
from trustream.state.compile import fingerprint
from trustream.state.compile.jit import by_class, inner, kernel
from trustream.state.compile.prefetch import prefetch
from trustream.state.compile.struct import Floats, Struct, lengthened


class Box(Struct):
    count: int
    weights: Floats


@inner
def tail_of(box, first):
    return box.weights[first:]


@inner
def double(box):
    return 2 * box.box.count


@inner
def square(box):
    return box.box.count**2


class Doubler(Struct):
    result = double
    box: Box


class Squarer(Struct):
    result = square
    box: Box


@by_class
def result(holder):
    return type(holder).result(holder)


@kernel
def add_up(holder):
    box = holder.box
    prefetch(box.weights, 10**9)
    for weight in tail_of(box, np.uint32(1)):
        box.count += int(weight)
    box.weights[0] = -1
    return result(holder)


@pytest.mark.parametrize(("kind", "expected"), [(Doubler, 10), (Squarer, 25)])
def test_a_kernel_reads_and_writes_nested_structs_and_calls_by_class(kind, expected):
    holder = kind()
    holder.box = Box()
    holder.box.weights = np.array([9.0, 2, 3])
    assert add_up(holder) == expected
    assert (holder.box.count, holder.box.weights[0]) == (5, -1)


@kernel
def bounded_swap(numbers, index, low):
    numbers[0], numbers[index] = numbers[index], numbers[0] + 0.5
    return max(int(numbers[0]), low), min(low, numbers[index])


@pytest.mark.parametrize("index", [-1, 2, np.uint32(1), np.int8(-2)])
@pytest.mark.parametrize("low", [-7, 2.5])
def test_indexing_and_builtins_mean_what_they_do_in_python(index, low):
    compiled, plain = np.array([1.0, -2.75, 3.25]), np.array([1.0, -2.75, 3.25])
    assert bounded_swap(compiled, index, low) == bounded_swap.py_func(plain, index, low)
    assert compiled.tolist() == plain.tolist()


@pytest.mark.parametrize("array", [np.zeros(4, np.float32), np.zeros(8)[::2]])
def test_a_struct_refuses_an_array_that_a_kernel_would_misread(array):
    with pytest.raises(TypeError, match="contiguous float64"):
        Box().weights = array


@pytest.mark.parametrize("fill", [0, -1])
def test_a_lengthened_array_keeps_what_it_held(fill):
    old = np.zeros(1_000_000, np.int32)
    old[[3, 900_000]] = 7
    assert np.array_equal(lengthened(old, 1_000_002, fill), [*old, fill, fill])


def test_the_fingerprint_follows_imports_into_subfolders(tmp_path, monkeypatch):
    monkeypatch.setattr(fingerprint, "KERNEL_FOLDERS", (tmp_path,))
    (tmp_path / "deep").mkdir()
    (tmp_path / "top.py").write_text("from .deep import (\n    middle,\n)\n")
    (tmp_path / "deep" / "middle.py").write_text("from ..bottom import LIMIT\n")

    def after_editing(name, text):
        (tmp_path / name).write_text(text)
        for cached in (fingerprint.fingerprint, fingerprint._read):
            cached.cache_clear()
        return fingerprint.fingerprint(str(tmp_path / "top.py"))

    first = after_editing("bottom.py", "LIMIT = 1")
    assert after_editing("unrelated.py", "LIMIT = 2") == first
    assert after_editing("bottom.py", "LIMIT = 2") != first


PROGRAM = """
import os, sys
from trustream.state.compile.jit import kernel
if "locked" in sys.argv:
    # Permissions would not stop root.
    sys.addaudithook(lambda event, args: refuse(args) if event in ("open", "os.mkdir") else None)

def refuse(args):
    if os.environ["NUMBA_CACHE_DIR"] in str(args[0]) and args[1] not in ("r", "rb"):
        raise OSError(30, "Read-only file system")

@kernel
def triple(number):
    return 3 * number

print(triple(14))
"""


def test_the_cache_is_read_where_it_cannot_be_written_and_mended_where_it_is_damaged(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}

    def compiles(*arguments):
        command = [sys.executable, tmp_path / "program.py", *arguments]
        ran = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
        assert ran.stdout == "42\n"
        return "Compiling" in ran.stderr

    assert [compiles("locked"), compiles(), compiles("locked")] == [True, True, False]
    [file] = (tmp_path / "kernels").glob("triple-*")
    for kept in (0, 500):
        file.write_bytes(file.read_bytes()[:kept])
        assert compiles()
    assert not compiles()


def test_of_processes_that_start_together_one_compiles(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
    command, pipes = [sys.executable, tmp_path / "program.py"], {"stdout": PIPE, "stderr": PIPE}
    started = [subprocess.Popen(command, env=environment, text=True, **pipes) for _ in range(3)]
    outputs, notices = zip(*(process.communicate() for process in started), strict=True)
    assert outputs == ("42\n",) * 3
    assert sum("Compiling" in notice for notice in notices) == 1


CALLING_PROGRAM = """
import sys
import numpy as np
from trustream.state.compile.jit import inner, kernel

@kernel
def first_of(rows):
    return rows[0]["value"]

@inner
def doubled(rows):
    return 2 * first_of(rows)

@kernel
def caller(rows):
    return doubled(rows) + 1

print(globals()[sys.argv[1]](np.array([(20,)], [("value", "i8")])))
"""


def test_a_cached_kernel_calls_one_that_another_process_compiled_or_that_is_gone(tmp_path):
    (tmp_path / "program.py").write_text(CALLING_PROGRAM)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}

    def run(name):
        command = [sys.executable, tmp_path / "program.py", name]
        ran = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
        return int(ran.stdout), "Compiling" in ran.stderr

    assert run("caller") == (41, True)
    [callee] = tmp_path.glob("first_of-*")
    callee.unlink()
    assert [run("first_of"), run("caller")] == [(20, True), (41, False)]
    callee.unlink()
    assert run("caller") == (41, True)


def test_bounds_are_checked_on_request_also_in_a_called_and_cached_kernel(tmp_path):
    (tmp_path / "program.py").write_text(
        CALLING_PROGRAM.replace('rows[0]["value"]', 'rows["value"][1]')
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_BOUNDSCHECK": "1"}
    for _ in range(2):
        command = [sys.executable, tmp_path / "program.py", "caller"]
        ran = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert "IndexError" in ran.stderr


def test_a_process_that_outlives_an_upgrade_does_not_cache_its_kernels_as_the_new_ones(tmp_path):
    program, upgrade = tmp_path / "program.py", tmp_path / "upgrade.py"
    program.write_text(PROGRAM.replace("print(", "os.replace(sys.argv[1], __file__)\nprint("))
    upgrade.write_text(PROGRAM.replace("3 * number", "4 * number"))
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
    command = [sys.executable, program, upgrade]
    outputs = [subprocess.check_output(command, env=environment, text=True) for _ in range(2)]
    assert outputs == ["42\n", "56\n"]


def test_a_process_that_is_killed_while_it_compiles_holds_up_no_other(tmp_path):
    dying = "with when_compiling(lambda: sys.argv[1:] and os.kill(os.getpid(), 9)):\n    print("
    program = PROGRAM.replace("import kernel", "import kernel, when_compiling")
    (tmp_path / "program.py").write_text(program.replace("print(", dying))
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
    command = [sys.executable, tmp_path / "program.py"]
    assert subprocess.run([*command, "die"], env=environment).returncode == -9
    assert subprocess.check_output(command, env=environment, text=True, timeout=50) == "42\n"


def test_the_second_process_runs_no_file_of_the_working_folder(tmp_path, monkeypatch):
    (tmp_path / "numpy.py").write_text("open('ran', 'w')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(warm_up, "CORES", 2)
    monkeypatch.setattr(warm_up.atexit, "register", lambda kill: kill.__self__.wait())
    warm_up._start_second_process.__wrapped__("no method, so that it ends after its imports")
    assert not (tmp_path / "ran").exists()


def test_kernels_compile_on_a_file_system_without_locks(tmp_path):
    refusal = (
        "import filelock\n"
        "def refuse_to_lock(*args, **details): raise NotImplementedError('no flock')\n"
        "filelock.FileLock = refuse_to_lock  # As filelock 3.16 does there.\n"
    )
    (tmp_path / "program.py").write_text(refusal + PROGRAM)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
    command = [sys.executable, tmp_path / "program.py"]
    assert subprocess.check_output(command, env=environment, text=True) == "42\n"
