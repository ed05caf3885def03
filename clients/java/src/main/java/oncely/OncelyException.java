package oncely;

/** Every failure of this library. The message gives the cause, and the code is for programs. */
public final class OncelyException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final String code;

  OncelyException(String code, String message) {
    super(message);
    this.code = code;
  }

  /** Returns a stable name for the failure, such as {@code lease_expired}. */
  public String code() {
    return code;
  }

  static void checkArgument(boolean valid, String message) {
    if (!valid) throw new OncelyException("invalid_argument", message);
  }

  static void checkId(boolean valid, String message) {
    if (!valid) throw new OncelyException("invalid_id", message);
  }
}
