package oncely;

import static oncely.OncelyException.checkId;

import java.util.regex.Pattern;

/**
 * A 64-bit ID as 13 characters of Crockford's base 32, which is the text of a TSID. Unlike decimal
 * text, it sorts as the IDs do. The sign bit counts as the top bit, as in {@link Layout#decompose}.
 */
public final class Base32 {
  private static final String DIGITS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";
  private static final int LENGTH = 13;
  private static final Pattern CHARACTERS = Pattern.compile("[0-9A-TV-Za-tv-z]*+");

  private Base32() {}

  /** Returns the text, in upper case. */
  public static String format(long id) {
    char[] text = new char[LENGTH];
    for (int i = 0; i < LENGTH; i++) text[i] = DIGITS.charAt((int) (id >>> 60 - 5 * i & 31));
    return new String(text);
  }

  /** Reads either case, O as 0, and I and L as 1. Other text fails with {@code invalid_id}. */
  public static long parse(String text) {
    checkId(text != null && text.length() == LENGTH,
        "that is no ID in base 32; give 13 characters, with any leading zeros");
    // This check comes first, because Unicode's case rules turn some other letters into digits.
    checkId(CHARACTERS.matcher(text).matches(),
        "that is no ID in base 32; give only digits and the letters other than U");
    checkId(value(text.charAt(0)) < 16,
        "that is no ID in base 32; give a number of up to 64 bits, which starts with 0 to F");
    long id = 0;
    for (int i = 0; i < LENGTH; i++) id = id << 5 | value(text.charAt(i));
    return id;
  }

  private static int value(char digit) {
    char upper = Character.toUpperCase(digit);
    if (upper == 'O') return 0;
    return upper == 'I' || upper == 'L' ? 1 : DIGITS.indexOf(upper);
  }
}
