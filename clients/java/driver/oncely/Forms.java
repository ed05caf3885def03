package oncely;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.util.UUID;

/** Answers the questions of tests/system/clients/forms.py about base 32 and TypeIDs. */
public final class Forms {
  private Forms() {}

  public static void main(String[] arguments) throws IOException {
    for (String question : new String(System.in.readAllBytes(), UTF_8).split("\\x1e")) {
      try {
        System.out.println(answer(question.split("\\x1f", -1)));
      } catch (OncelyException e) {
        System.out.println("error " + e.code() + " " + e.getMessage());
      }
    }
  }

  private static String answer(String[] words) {
    String question = words[0];
    if (question.equals("to_base32")) return Base32.format(Long.parseUnsignedLong(words[1]));
    if (question.equals("parse_base32")) return Long.toUnsignedString(Base32.parse(words[1]));
    if (question.equals("mint")) return describe(TypeId.generate(words[1]));
    if (question.equals("parse")) return describe(TypeId.fromString(words[1]));
    if (question.equals("join")) return describe(new TypeId(words[1], UUID.fromString(words[2])));
    throw new IllegalArgumentException("unknown question " + question);
  }

  private static String describe(TypeId id) {
    String ms = id.time().map(time -> Long.toString(time.toEpochMilli())).orElse("");
    return String.join(",", id.toString(), id.prefix(), id.uuid().toString(), ms);
  }
}
