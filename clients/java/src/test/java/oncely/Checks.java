package oncely;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.junit.function.ThrowingRunnable;

final class Checks {
  private Checks() {}

  /** Asserts that the call fails with this code, and returns the message. */
  static String fails(String code, ThrowingRunnable call) {
    OncelyException error = assertThrows(OncelyException.class, call);
    assertEquals(error.getMessage(), code, error.code());
    return error.getMessage();
  }

  static void eventually(BooleanSupplier condition) {
    long start = System.nanoTime();
    while (!condition.getAsBoolean()) {
      assertTrue("the condition did not hold within 30 s", System.nanoTime() - start < 30e9);
      LockSupport.parkNanos(2_000_000);
    }
  }

  static void assertRising(long[] ids) {
    for (int i = 1; i < ids.length; i++) assertTrue("an ID did not rise", ids[i - 1] < ids[i]);
  }
}
