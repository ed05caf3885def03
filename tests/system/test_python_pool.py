"""SnowflakePool and `cached_clock` in the Python package."""

import json

from harness import parts
from test_python import holders, package, run  # noqa: F401 (a fixture)


def test_a_pool_mints_on_all_its_nodes_and_releases_them_at_exit(box):
    ids = json.loads(run(box, """
        pool = oncely.SnowflakePool("local", 3, nodes=range(5, 9), cached_clock=True)
        minted = [pool.next(), *pool.batch(200_000), pool.try_next(),
                  asyncio.run(pool.next_async())]
        assert sorted(stats.node for stats in pool.stats()) == [5, 6, 7]
        assert pool.layout == oncely.Layout("default")
        with raises(TypeError, "open one in each process"):
            pickle.dumps(pool)
        print(minted)
    """).stdout)
    assert len(set(ids)) == len(ids) == 200_003
    assert {parts(number)[1] for number in ids} == {5, 6, 7}
    assert holders(box) == []


def test_a_forked_child_gets_its_own_nodes_and_a_wrong_size_is_named(box):
    run(box, """
        for size in 0, 1025:
            with raises(oncely.InvalidArgumentError, "size must be from 1 to 1,024"):
                oncely.SnowflakePool("local", size)
        with raises(TypeError, "cached_clock must be a bool"):
            oncely.SnowflakePool("local", 2, cached_clock="false")
        with oncely.SnowflakePool.from_environment(2) as pool:
            if os.fork() == 0:
                sys.exit(pool.layout.decompose(pool.next())[1])
            assert os.waitstatus_to_exitcode(os.wait()[1]) in (2, 3)
            assert pool.layout.decompose(pool.next())[1] in (0, 1)
        with raises(oncely.ClosedError):
            pool.next()
    """, env={"ONCELY_REGISTRY": "local"})
