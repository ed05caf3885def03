import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import javax.persistence.EntityManager;
import javax.persistence.EntityManagerFactory;
import javax.persistence.Persistence;
import oncely.Layout;
import oncely.Snowflake;

/** Stores purchases through JPA and prints them as JSON. Takes the service's URL and a JDBC URL. */
public final class Shop {
  private Shop() {}

  public static void main(String[] arguments) throws IOException {
    EntityManagerFactory database = Persistence.createEntityManagerFactory(
        "shop", Map.of("javax.persistence.jdbc.url", arguments[1]));
    try (Snowflake ids = Snowflake.open(arguments[0])) {
      EntityManager session = database.createEntityManager();
      session.getTransaction().begin();
      for (String item : List.of("tea", "rice", "soap")) {
        session.persist(new Purchase(ids.next(), item));
      }
      session.getTransaction().commit();

      // The primary key is also an index by time.
      Layout.Range lastHour = ids.layout().range(Instant.now().minusSeconds(3_600), Instant.MAX);
      String query = "SELECT p FROM Purchase p WHERE p.id >= :first ORDER BY p.id";
      List<Purchase> recent = session.createQuery(query, Purchase.class)
                                  .setParameter("first", lastHour.first())
                                  .getResultList();
      ObjectMapper json = new ObjectMapper();
      System.out.println(json.writeValueAsString(recent));

      // An ID that comes back as a string finds its row.
      Purchase sent = json.readValue(json.writeValueAsString(recent.get(0)), Purchase.class);
      System.out.println(json.writeValueAsString(session.find(Purchase.class, sent.id())));
    } finally {
      database.close();
    }
  }
}
