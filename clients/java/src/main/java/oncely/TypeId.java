package oncely;

import static oncely.OncelyException.checkArgument;
import static oncely.OncelyException.checkId;

import java.nio.ByteBuffer;
import java.security.SecureRandom;
import java.time.Instant;
import java.util.Optional;
import java.util.UUID;
import java.util.regex.Pattern;

/**
 * A TypeID of version 0.3, such as {@code user_01kdvdna00fay828t5cy4tqkff}. It is a prefix that
 * names what the ID is for, and a UUID in base 32.
 */
public final class TypeId {
  private static final String DIGITS = "0123456789abcdefghjkmnpqrstvwxyz";
  private static final Pattern SUFFIX = Pattern.compile("[" + DIGITS + "]{26}");
  private static final Pattern PREFIX = Pattern.compile("([a-z]([a-z_]{0,61}[a-z])?)?");
  private static final String PREFIX_RULE =
      "a TypeID's prefix must have up to 63 of a to z and _, with a letter at each end";
  private static final SecureRandom RANDOM = new SecureRandom();

  private final String prefix;
  private final UUID uuid;

  /**
   * Joins a prefix and a UUID of any version. A prefix has up to 63 of a to z and _, with a letter
   * at each end. It may be empty. Any other prefix fails with {@code invalid_argument}.
   */
  public TypeId(String prefix, UUID uuid) {
    checkArgument(prefix != null && PREFIX.matcher(prefix).matches(), PREFIX_RULE);
    checkArgument(uuid != null, "the UUID is null; give one, or use TypeId.generate");
    this.prefix = prefix;
    this.uuid = uuid;
  }

  /**
   * Mints a TypeID from a UUIDv7, which holds the wall clock's millisecond and 74 random bits. The
   * IDs of one millisecond are in no order. It needs no service.
   */
  public static TypeId generate(String prefix) {
    ByteBuffer random = ByteBuffer.allocate(10);
    RANDOM.nextBytes(random.array());
    long version = 0x7000;
    long variant = 1L << 63;
    long high = System.currentTimeMillis() << 16 | version | random.getShort() & 0xfff;
    return new TypeId(prefix, new UUID(high, variant | random.getLong() >>> 2));
  }

  /**
   * Reads the one spelling that a TypeID has, which is in lower case, or fails with {@code
   * invalid_id}. It takes any prefix, so check that the prefix is the one that you expect.
   */
  public static TypeId fromString(String text) { // Jackson finds a factory by this name.
    checkId(text != null, "null is no TypeID; give its text");
    int gap = text.lastIndexOf('_');
    checkId(gap != 0, "that is no TypeID; give a prefix, or leave out the _");
    String prefix = text.substring(0, Math.max(gap, 0));
    String suffix = text.substring(gap + 1);
    checkId(PREFIX.matcher(prefix).matches(), PREFIX_RULE);
    checkId(SUFFIX.matcher(suffix).matches(),
        "a TypeID must end in 26 digits and lower-case letters other than i, l, o and u");
    checkId(suffix.charAt(0) <= '7',
        "a TypeID's last 26 characters must start with 0 to 7, to fit in 128 bits");
    long high = 0;
    long low = 0;
    for (char digit : suffix.toCharArray()) {
      high = high << 5 | low >>> 59;
      low = low << 5 | DIGITS.indexOf(digit);
    }
    return new TypeId(prefix, new UUID(high, low));
  }

  /** Returns the prefix, without the _ that follows it. */
  public String prefix() {
    return prefix;
  }

  public UUID uuid() {
    return uuid;
  }

  /** Returns the time of a UUID of version 7, and nothing for any other UUID. */
  public Optional<Instant> time() {
    if (uuid.variant() != 2 || uuid.version() != 7) return Optional.empty();
    return Optional.of(Instant.ofEpochMilli(uuid.getMostSignificantBits() >>> 16));
  }

  @Override
  public String toString() {
    char[] suffix = new char[26];
    long high = uuid.getMostSignificantBits();
    long low = uuid.getLeastSignificantBits();
    for (int i = suffix.length - 1; i >= 0; i--) {
      suffix[i] = DIGITS.charAt((int) (low & 31));
      low = high << 59 | low >>> 5;
      high >>>= 5;
    }
    return prefix.isEmpty() ? new String(suffix) : prefix + "_" + new String(suffix);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof TypeId id && prefix.equals(id.prefix) && uuid.equals(id.uuid);
  }

  @Override
  public int hashCode() {
    return 31 * prefix.hashCode() + uuid.hashCode();
  }
}
