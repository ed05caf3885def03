package oncely;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNotEquals;

import java.util.UUID;
import org.junit.Test;

/** What is special to Java. tests/system/clients/forms.py has the cases that all clients share. */
public class FormsTest {
  private static final UUID KNOWN = UUID.fromString("019b76da-a800-7abc-8123-456789abcdef");

  @Test
  public void typeIdsAreEqualIfTheirPrefixesAndUuidsAre() {
    TypeId id = TypeId.fromString("user_01kdvdna00fay828t5cy4tqkff");
    assertEquals(new TypeId("user", KNOWN), id);
    assertEquals(new TypeId("user", KNOWN).hashCode(), id.hashCode());
    assertNotEquals(new TypeId("order", KNOWN), id);
    assertNotEquals(TypeId.generate("user"), id);
  }

  @Test
  public void nullIsRefusedWithACode() {
    Checks.fails("invalid_id", () -> Base32.parse(null));
    Checks.fails("invalid_id", () -> TypeId.fromString(null));
    Checks.fails("invalid_argument", () -> TypeId.generate(null));
    Checks.fails("invalid_argument", () -> new TypeId("user", null));
  }
}
