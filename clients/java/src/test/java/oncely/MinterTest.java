package oncely;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.LongStream;
import org.junit.Test;

public class MinterTest {
  private final FakeClock clock = new FakeClock();
  private final Minter minter = new Minter();
  private Layout layout = Layout.DEFAULT;
  private long drift = 10;

  private void grant(int node, long from, long until, boolean continued) {
    minter.accept(
        new Grant(layout, node, from, until, continued, 3_000, 1_000, drift), clock.now());
  }

  private long mint() {
    return minter.mint(clock.now());
  }

  private long[] mintAll() {
    return LongStream.generate(this::mint).limit(100_000).takeWhile(id -> id >= 0).toArray();
  }

  private static long id(long tick, long node, long sequence) {
    return tick << 22 | node << 12 | sequence;
  }

  @Test
  public void followsTheClockButNeverStepsBack() {
    grant(7, 900, 4_000, false);
    assertEquals(id(1_000, 7, 0), mint());
    clock.pass(5);
    assertEquals(id(1_005, 7, 0), mint());
    assertEquals(id(1_005, 7, 1), mint());
    clock.wallMs -= 5;
    assertEquals(id(1_005, 7, 2), mint());
  }

  @Test
  public void borrowsExactlyTheDrift() {
    grant(7, 1_000, 4_000, false);
    long[] ids = mintAll();
    Checks.assertRising(ids);
    assertEquals(11 * 4_096, ids.length);
    assertEquals(1, minter.aheadMs(clock.now()));
    clock.pass(1);
    assertEquals(id(1_011, 7, 0), mint());
  }

  @Test
  public void mintsOnlyInsideTheGrant() {
    grant(7, 1_002, 1_004, false);
    long[] ids = mintAll();
    assertEquals(id(1_002, 7, 0), ids[0]);
    assertEquals(id(1_003, 7, 4_095), ids[ids.length - 1]);
    assertEquals(0, minter.renewInMs(clock.now()));
  }

  @Test
  public void emptyGrantGivesNothing() {
    grant(7, 1_000, 1_000, false);
    assertEquals(Minter.NONE, mint());
    assertEquals(0, minter.firstUnused());
  }

  @Test
  public void clockThatLeapsPastTheGrantAndBackLeavesNoDrift() {
    grant(7, 1_000, 4_000, false);
    clock.wallMs += 3_000;
    assertEquals(Minter.NONE, mint());
    clock.wallMs -= 3_000;
    assertEquals(id(1_000, 7, 0), mint());
  }

  @Test
  public void stopsAtTheDeadlineWhateverTheWallClockSays() {
    grant(7, 1_000, 4_000, false);
    clock.monotonicMs += 2_999;
    assertEquals(id(1_000, 7, 0), mint());
    clock.pass(1);
    assertEquals(Minter.NONE, mint());
  }

  @Test
  public void replyThatIsHandledAfterItsDeadlineGivesNothing() {
    Clock.Moment sent = clock.now();
    clock.pass(3_000);
    minter.accept(new Grant(layout, 7, 1_000, 9_000, false, 3_000, 1_000, drift), sent);
    assertEquals(Minter.NONE, mint());
    assertEquals(0, minter.renewInMs(clock.now()));
  }

  @Test
  public void renewalIsDueByEitherClockOrNearTheEnd() {
    grant(7, 1_000, 9_000, false);
    assertEquals(1_000, minter.renewInMs(clock.now()));
    clock.wallMs += 1_000;
    assertEquals(0, minter.renewInMs(clock.now()));
    clock.wallMs -= 1_000;
    clock.monotonicMs += 1_000;
    assertEquals(0, minter.renewInMs(clock.now()));
    grant(8, 1_000, 1_500, false);
    assertEquals(0, minter.renewInMs(clock.now()));
  }

  @Test
  public void continuedGrantKeepsThePosition() {
    grant(7, 1_000, 1_005, false);
    mint();
    grant(7, 1_005, 4_000, true);
    assertEquals(id(1_000, 7, 1), mint());
  }

  @Test
  public void grantIsContinuedOnlyIfAllThreeConditionsHold() {
    grant(7, 1_000, 1_002, false);
    grant(7, 1_002, 1_003, false);
    assertEquals(id(1_002, 7, 0), mint());
    grant(7, 1_004, 1_006, true);
    assertEquals(id(1_004, 7, 0), mint());
    grant(8, 1_006, 1_008, true);
    assertEquals(id(1_006, 8, 0), mint());
  }

  @Test
  public void lowerNodeStartsAboveTheLastTickUsed() {
    grant(7, 1_000, 4_000, false);
    mint();
    grant(3, 900, 4_000, false);
    assertEquals(id(1_001, 3, 0), mint());
  }

  @Test
  public void revokingAndClosingEndTheOpenWindow() {
    grant(7, 1_000, 4_000, false);
    mint();
    minter.revoke();
    assertEquals(Minter.NONE, mint());
    grant(7, 4_000, 5_000, true);
    assertEquals(id(1_000, 7, 1), mint());
    minter.close();
    assertEquals(Minter.NONE, mint());
    grant(7, 5_000, 6_000, true);
    assertEquals(Minter.NONE, mint());
    assertEquals(1_001, minter.firstUnused());
  }

  @Test
  public void refusesAnotherLayout() {
    grant(7, 1_000, 4_000, false);
    layout = new Layout(0, 1, 41, 10, 12, 12, 0);
    Checks.fails("namespace_mismatch", () -> grant(8, 1_000, 4_000, false));
    assertEquals(id(1_000, 7, 0), mint());
  }

  @Test
  public void mintsWithLongTicksAndTheNodeLast() {
    layout = new Layout(layout.epochMs(), 10, 39, 16, 1, 0, 16);
    drift = 0;
    grant(7, 100, 400, false);
    assertEquals(100L << 17 | 7, mint());
    clock.pass(3);
    assertEquals(100L << 17 | 1 << 16 | 7, mint());
    assertEquals(Minter.NONE, mint());
    assertEquals(7, minter.aheadMs(clock.now()));
  }

  @Test(timeout = 120_000)
  public void threadsNeverRepeatWhileTheClockAndTheGrantsChange() throws Exception {
    layout = new Layout(layout.epochMs(), 1, 39, 4, 20, 20, 0);
    drift = 1_000_000;
    grant(7, 1_000, 1L << 30, false);
    ExecutorService pool = Executors.newCachedThreadPool();
    AtomicBoolean done = new AtomicBoolean();
    Future<?> changes = pool.submit(() -> {
      for (int round = 0; !done.get(); round++) change(round);
    });
    List<Future<long[]>> threads = new ArrayList<>();
    for (int i = 0; i < 4; i++) threads.add(pool.submit(this::mintLikeAGenerator));
    LongStream all = LongStream.empty();
    for (Future<long[]> thread : threads) {
      Checks.assertRising(thread.get());
      all = LongStream.concat(all, Arrays.stream(thread.get()));
    }
    done.set(true);
    changes.get();
    pool.shutdown();
    long[] ids = all.sorted().toArray();
    Checks.assertRising(ids);
    assertTrue(ids[ids.length - 1] >> 24 < minter.firstUnused());
    assertFalse(minter.expired(clock.now()));
  }

  private void change(int round) {
    synchronized (minter) {
      clock.wallMs += round % 2 == 0 ? 1 : -1;
      long until = minter.grant().until();
      if (round % 1_000 == 0) {
        grant(15 - minter.grant().node(), 0, until, false);
      } else {
        grant(minter.grant().node(), until, until + 1, true);
      }
    }
    Thread.yield();
  }

  private long[] mintLikeAGenerator() {
    long[] ids = new long[700_000];
    for (int at = 0; at < ids.length; at++) {
      ids[at] = minter.take(clock.wallMs);
      if (ids[at] != Minter.NONE) continue;
      synchronized (minter) {
        ids[at] = mint();
      }
    }
    return ids;
  }
}
