package oncely;

import java.util.HashMap;
import java.util.Map;
import java.util.StringJoiner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * One flat JSON object, whose members are strings, integers, true or false. Anything else, and a
 * member of the wrong type, gives an IllegalArgumentException that does not quote the text.
 */
final class Json {
  // The quantifiers are possessive, so that a long string needs no stack and no backtracking.
  private static final String STRING =
      "\"(?:[^\"\\\\\\x00-\\x1f]++|\\\\[\"\\\\/bfnrt]|\\\\u\\p{XDigit}{4})*+\"";
  private static final Pattern MEMBER = Pattern.compile("\\s*+([{,])\\s*+(" + STRING
      + ")\\s*+:\\s*+(" + STRING + "|-?(?:0|[1-9]\\d{0,15})|true|false)");
  private static final Pattern ESCAPE = Pattern.compile("\\\\(?:u(....)|(.))");

  private final Map<String, String> members = new HashMap<>();

  Json(String text) {
    Matcher member = MEMBER.matcher(text);
    int end = 0;
    while (member.region(end, text.length()).lookingAt()) {
      check(member.group(1).equals(end == 0 ? "{" : ","), "it is no flat JSON object");
      check(members.put(unquote(member.group(2)), member.group(3)) == null, "a member repeats");
      end = member.end();
    }
    check(text.substring(end).matches(end == 0 ? "\\s*\\{\\s*}\\s*" : "\\s*}\\s*"),
        "it is no flat JSON object");
  }

  /** Returns null if the member is missing. */
  String string(String name) {
    String value = members.get(name);
    check(value == null || value.startsWith("\""), name + " is no string");
    return value == null ? null : unquote(value);
  }

  boolean has(String name) {
    return members.containsKey(name);
  }

  boolean isTrue(String name) {
    return "true".equals(members.get(name));
  }

  long number(String name, long least, long most) {
    String value = members.getOrDefault(name, "");
    check(value.matches("-?\\d+"), name + " is no integer");
    long number = Long.parseLong(value);
    check(number >= least && number <= most, name + " is out of range");
    return number;
  }

  static void check(boolean valid, String fault) {
    if (!valid) throw new IllegalArgumentException(fault);
  }

  /** Writes an object of strings and numbers in ASCII, and leaves out the members that are null. */
  static String write(Map<String, Object> members) {
    StringJoiner object = new StringJoiner(",", "{", "}");
    members.forEach((name, value) -> {
      if (value == null) return;
      object.add(quote(name) + ":" + (value instanceof String text ? quote(text) : value));
    });
    return object.toString();
  }

  private static String quote(String text) {
    StringBuilder quoted = new StringBuilder("\"");
    for (char c : text.toCharArray()) {
      boolean plain = c >= ' ' && c <= '~' && c != '"' && c != '\\';
      quoted.append(plain ? c : String.format("\\u%04x", (int) c));
    }
    return quoted.append('"').toString();
  }

  private static String unquote(String quoted) {
    return ESCAPE.matcher(quoted.substring(1, quoted.length() - 1)).replaceAll(escape -> {
      int c = escape.group(1) != null
          ? Integer.parseInt(escape.group(1), 16)
          : "\"\\/\b\f\n\r\t".charAt("\"\\/bfnrt".indexOf(escape.group(2)));
      return Matcher.quoteReplacement(Character.toString(c));
    });
  }
}
