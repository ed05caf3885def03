package oncely;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.util.Map;
import org.junit.Test;

public class JsonTest {
  @Test
  public void readsEachKindOfMember() {
    Json json =
        new Json(" {\"a\" : -12,\n\"b\":\"\\u00e9\\n\\\"\\/,}\", \"c\":true,\"d\":false}\n");
    assertEquals(-12, json.number("a", -12, 0));
    assertEquals("\u00e9\n\"/,}", json.string("b"));
    assertTrue(json.isTrue("c"));
    assertFalse(json.isTrue("d"));
    assertFalse(new Json("{}").has("a"));
    assertThrows(IllegalArgumentException.class, () -> json.number("b", 0, 1));
    assertThrows(IllegalArgumentException.class, () -> json.string("a"));
  }

  @Test
  public void readsBackALongTextOfEscapes() {
    String text = "a\"\\\n\u00e9\ud83d\ude00".repeat(5_000);
    assertEquals(text, new Json(Json.write(Map.of("a", text))).string("a"));
  }

  @Test
  public void refusesAllElse() {
    String texts = "|{|}|[]|{'a':1|{'a':1,}|{'a':1}x|{'a':1{'b':1}|,'a':1}|{'a':01}|{'a':1.5}"
        + "|{'a':1e3}|{'a':{}}|{'a':1,'a':2}|{'a':'\\x'}|{'a':'\n'}|{'a':99999999999999999999}";
    for (String text : texts.replace('\'', '"').split("\\|")) {
      assertThrows(text, IllegalArgumentException.class, () -> new Json(text));
    }
  }
}
