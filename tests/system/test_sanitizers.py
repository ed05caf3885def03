"""The sanitizers' reports fail a run, and the tests that are too slow for CI pass under them."""

import subprocess
import sys

import pytest

from harness import BIN, C_COMPILER, ROOT, SANITIZER_FLAGS

# Under ASan this program leaks, and under TSan it races. It then waits to be stopped.
FAULTY = """
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
void* volatile shared;
void* leak(void* unused) { shared = malloc(1); shared = NULL; return unused; }
int main(void) {
  pthread_t threads[8];
  for (int i = 0; i < 8; ++i) pthread_create(&threads[i], NULL, leak, NULL);
  for (int i = 0; i < 8; ++i) pthread_join(threads[i], NULL);
  return getchar();
}
"""
CARELESS_TEST = """
import subprocess

def test_that_ignores_its_process(box):
    box.start([{program!r}], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)
"""


@pytest.mark.sanitize
@pytest.mark.skipif(not SANITIZER_FLAGS, reason="only `./test sanitizers` runs it")
def test_a_report_fails_a_test_that_ignores_the_process(box):
    (box.folder / "faulty.c").write_text(FAULTY)
    box.execute([*C_COMPILER, "faulty.c"])
    (box.folder / "test_it.py").write_text(CARELESS_TEST.format(program=f"{box.folder}/a.out"))
    result = box.execute([sys.executable, "-m", "pytest", "-p", "conftest", "test_it.py"], 1, env={
        "PYTHONPATH": str(ROOT / "tests" / "system"), "ONCELY_TEST_BIN": str(BIN)})
    assert "1 passed, 1 error" in result.stdout
    assert "detected memory leaks" in result.stdout or "data race" in result.stdout


@pytest.mark.long
def test_every_test_of_the_service_and_the_back_ends_passes_under_the_sanitizers():
    names = ["serve_operations", "fleet", "tickets", "etcd", "postgres", "mysql", "zookeeper",
             "incarnations", "recover"]
    subprocess.run([ROOT / "test", "sanitizers", "-m", "not long and not sanitize",
                    *(f"test_{name}.py" for name in names)], check=True)
