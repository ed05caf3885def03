import pytest

from harness import BIN, ROOT


@pytest.mark.sanitize
def test_the_unit_tests_pass(box):
    # A death test aborts on purpose, so ASan must not report an abort here.
    env = {"ASAN_OPTIONS": box.env.get("ASAN_OPTIONS", "") + " handle_abort=0"}
    result = box.execute([BIN / "unit_tests", "--gtest_brief=1"], None, env=env, cwd=ROOT,
                         timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.long
def test_the_slow_unit_tests_pass(box):
    result = box.execute([BIN / "unit_tests", "--gtest_also_run_disabled_tests",
                          "--gtest_filter=*.DISABLED_*"], timeout=600)
    assert "[       OK ] Snowflake.DISABLED_TenThousandOpens" in result.stdout


def test_the_millisecond_is_exact_without_the_cycle_counter_too(box):
    result = box.execute([BIN / "unit_tests", "--gtest_filter=*ExactMillisecond"],
                         env={"ONCELY_CYCLE_COUNTER": "0"})
    assert "[  PASSED  ] 1 test." in result.stdout


def test_the_cached_clock_works_on_this_host(box):
    result = box.execute([BIN / "unit_tests", "--gtest_filter=CachedClock.AReading*"])
    assert "[  PASSED  ] 1 test." in result.stdout, "its tests skip where io_setup is refused"


def test_the_public_known_answers_were_there_to_check():
    if not (ROOT.parent / "shared" / "vectors").is_dir():
        pytest.skip("../shared/vectors is not beside this clone: "
                    "only the project's own known answers were checked")
    assert (ROOT.parent / "shared" / "vectors" / "snowflake.tsv").read_text().count("\n") > 1
