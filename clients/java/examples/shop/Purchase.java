import com.fasterxml.jackson.annotation.JsonFormat;
import com.fasterxml.jackson.annotation.JsonProperty;
import javax.persistence.Entity;
import javax.persistence.Id;

/** An entity that has its ID from the start, so it needs no GeneratedValue. */
@Entity
public class Purchase {
  // JavaScript rounds numbers above 2^53, so the ID travels as a string.
  @Id @JsonProperty @JsonFormat(shape = JsonFormat.Shape.STRING) private long id;
  @JsonProperty private String item;

  protected Purchase() {}

  public Purchase(long id, String item) {
    this.id = id;
    this.item = item;
  }

  public long id() {
    return id;
  }
}
