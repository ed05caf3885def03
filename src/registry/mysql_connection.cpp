// This connection to MySQL or MariaDB uses libmariadb's non-blocking calls. Every statement commits
// by itself.

#include "registry/mysql_connection.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>

#include <array>
#include <csignal>
#include <thread>

#include "os/certificates.hpp"
#include "os/fork.hpp"
#include "os/platform.hpp"
#include "registry/libmariadb.hpp"
#include "registry/network.hpp"
#include "text/strings.hpp"

namespace oncely {
namespace {

using namespace std::chrono_literals;

// These settings override server defaults that could leave a transaction open, allow a dirty read,
// cut a value short or substitute another storage engine.
constexpr std::string_view session_settings =
    "SET SESSION autocommit = 1, sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', "
    "time_zone = '+00:00', innodb_lock_wait_timeout = 5, lock_wait_timeout = 5, "
    "sql_select_limit = 18446744073709551615; "
    "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ";

constexpr std::string_view is_replica =
    "(CAST(@@global.read_only AS BINARY) NOT IN ('0', 'OFF') OR "
    "CAST(@@global.innodb_read_only AS BINARY) NOT IN ('0', 'OFF'))";

// A write tests these user variables, because the binary log carries their values. Under
// binlog_format=STATEMENT, a replica would read a system variable for itself, and skip the write. A
// session cannot ask for durable commits, so we check the server's own setting. Its value 3 exists
// only on MariaDB.
constexpr const char* preamble =
    "SET @oncely_replica = {}, "
    "@oncely_synced = @@global.innodb_flush_log_at_trx_commit IN (1, 3); "
    "SELECT @oncely_replica, @oncely_synced; ";

// MariaDB has no server_uuid and skips the versioned comment. It lists a table that it cannot open
// as having no engine. The clock has its own statement, because NOW is when its statement began.
constexpr const char* postscript =
    "SELECT {}, CONCAT(@@global.server_id /*!50700 , '/', @@global.server_uuid */), "
    "CONCAT(@@global.hostname, ':', @@global.port, '/', UUID_SHORT() >> 24), "
    "COUNT(*), MAX(create_time) FROM information_schema.tables "
    "WHERE table_schema = DATABASE() AND table_name = 'oncely_records' "
    "AND (engine IS NOT NULL OR table_type = 'VIEW'); "
    "SELECT FLOOR(UNIX_TIMESTAMP(NOW(3)) * 1000)";

SqlFailure classify(unsigned int code, const std::string& why) {
  constexpr unsigned int read_only_transaction = 1792;
  constexpr unsigned int tls_required = 3159;
  switch (code) {
    case ER_NO_SUCH_TABLE:
      return {why, ErrorCode::namespace_missing, "", SqlFailure::Cause::no_table};
    case ER_DUP_ENTRY:
      return {why, ErrorCode::registry_unavailable, "", SqlFailure::Cause::duplicate_key};
    case ER_ACCESS_DENIED_ERROR:
    case ER_ACCESS_DENIED_NO_PASSWORD_ERROR:
    case ER_DBACCESS_DENIED_ERROR:
    case ER_BAD_DB_ERROR:
    case ER_HOST_NOT_PRIVILEGED:
    case ER_MUST_CHANGE_PASSWORD:
      return {why, ErrorCode::registry_denied,
              "check the URL's user, password and database, and whether the account needs TLS"};
    case tls_required:
      return {why, ErrorCode::registry_denied,
              "add ?ssl-mode=REQUIRED to the URL, or ?ssl-mode=VERIFY_CA&ca=FILE"};
    case ER_TABLEACCESS_DENIED_ERROR:
    case ER_COLUMNACCESS_DENIED_ERROR:
      return {why, ErrorCode::registry_denied,
              "the user needs SELECT, INSERT and UPDATE on oncely_records, and CREATE for the "
              "first init"};
    case ER_OPTION_PREVENTS_STATEMENT:
    case ER_OPEN_AS_READONLY:
      return {why, ErrorCode::registry_read_only, "name the primary in the URL"};
    case read_only_transaction:
      return {why, ErrorCode::registry_read_only,
              "name the primary in the URL, and check transaction_read_only"};
    case ER_DISK_FULL:
    case ER_RECORD_FILE_FULL: return {why, ErrorCode::registry_full, "free some space on its disk"};
    case ER_CON_COUNT_ERROR:
    case ER_TOO_MANY_USER_CONNECTIONS:
    case ER_USER_LIMIT_REACHED:
      return {why, ErrorCode::registry_unavailable,
              "each process that mints keeps a connection: raise max_connections"};
    case ER_LOCK_WAIT_TIMEOUT:
      return {why, ErrorCode::registry_unavailable,
              "look for an open transaction on oncely_records"};
    case ER_BAD_FIELD_ERROR:
      return {why, ErrorCode::registry_corrupt, "check the table oncely_records"};
    default: return {why};
  }
}

/// Blocks SIGPIPE in this thread, because OpenSSL writes to the socket without MSG_NOSIGNAL.
class NoSigpipe {
 public:
  NoSigpipe() {
    sigemptyset(&pipe_);
    sigaddset(&pipe_, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_, &before_);
  }
  NoSigpipe(const NoSigpipe&) = delete;
  NoSigpipe& operator=(const NoSigpipe&) = delete;
  ~NoSigpipe() {
    if (sigismember(&before_, SIGPIPE) == 1) return;
    os::discard_sigpipe();
    pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  }

 private:
  sigset_t pipe_{};
  sigset_t before_{};
};

/// Hold one around each call into libmariadb. It delays forks, blocks SIGPIPE and bounds `wait`.
class Entered {
 public:
  explicit Entered(const Deadline& deadline) : limit_(deadline.left()) { current = &limit_; }
  Entered(const Entered&) = delete;
  Entered& operator=(const Entered&) = delete;
  ~Entered() { current = nullptr; }

  /// The library calls this to wait during a TLS handshake, where it does not yield. The call runs
  /// on the library's own small stack, so it uses a deadline without the user's `give_up`.
  static int wait(my_socket socket, my_bool reading, int /*timeout*/) {
    if (current == nullptr) return 0;
    return await_socket(socket, reading != 0 ? POLLIN : POLLOUT, *current) != 0 ? 1 : 0;
  }

 private:
  static inline thread_local const Deadline* current = nullptr;
  Deadline limit_;
  os::DelayFork delay_;
  NoSigpipe quiet_;
};

/// Starting the library makes the whole process ignore SIGPIPE, so this restores the old handler.
void start_library() {
  struct sigaction before{};
  sigaction(SIGPIPE, nullptr, &before);
  mysql_server_init(0, nullptr, nullptr);
  sigaction(SIGPIPE, &before, nullptr);
}

/// Returns whether the server's greeting offers TLS, and leaves the greeting in the socket for the
/// library. It returns nothing if the server hung up, sent an error instead, or took too long.
std::optional<bool> offers_tls(int socket, const Deadline& deadline) {
  // The capabilities follow a 4-byte header, the protocol, a zero-ended version and 13 more bytes.
  std::array<char, 512> bytes{};
  while (await_socket(socket, POLLIN, deadline) != 0) {
    const ssize_t size = recv(socket, bytes.data(), bytes.size(), MSG_PEEK | MSG_DONTWAIT);
    if (size <= 0) break;
    const std::string_view greeting(bytes.data(), static_cast<std::size_t>(size));
    if (size > 4 && greeting[4] == '\xFF') break;
    const std::size_t version_end = greeting.find('\0', 5);
    if (version_end != std::string_view::npos && version_end + 15 < greeting.size()) {
      return (static_cast<unsigned char>(greeting[version_end + 15]) & (CLIENT_SSL >> 8U)) != 0;
    }
    std::this_thread::sleep_for(1ms);  // The greeting is incomplete, and `poll` would not wait.
  }
  return std::nullopt;
}

class Connection final : public SqlConnection {
 public:
  Connection(const Url& url, MysqlTls tls) : url_(url), tls_(tls) {}
  ~Connection() override {
    const Entered entered(Deadline(0ms));
    if (handle_ != nullptr) mysql_close(handle_);  // It says goodbye, and waits for no answer.
  }

  std::optional<SqlFailure> open(const Endpoint& server, const std::string& address,
                                 const Deadline& deadline) override {
    const Entered entered(deadline);
    static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
    handle_ = mysql_init(nullptr);
    if (handle_ == nullptr || !configure()) return SqlFailure{"the client library cannot start"};
    // The certificate is checked against the name to which the library connects.
    const std::string& host = tls_ == MysqlTls::verify_identity ? server.host : address;
    MYSQL* connected = nullptr;
    // Without FOUND_ROWS, writing the same value would count as no match.
    const int wanted = mysql_real_connect_start(
        &connected, handle_, host.c_str(), url_.user.c_str(), url_.password.c_str(),
        url_.path.c_str() + 1, server.port, nullptr, CLIENT_FOUND_ROWS | CLIENT_MULTI_STATEMENTS);
    const bool agreed = wanted == 0 || agree_on_tls(deadline);
    finish(wanted, mysql_real_connect_cont, connected, deadline);
    if (!agreed || (connected != nullptr && tls_ >= MysqlTls::required &&
                    mysql_get_ssl_cipher(handle_) == nullptr)) {
      return SqlFailure{"it offers no TLS", ErrorCode::registry_denied,
                        "give the server a certificate, or leave ssl-mode out of the URL"};
    }
    if (connected == nullptr || timed_out_) return failure(deadline);
    return query(session_settings, deadline).failure;
  }

  SqlReply run(std::string_view statement, const Deadline& deadline) override {
    const Entered entered(deadline);
    SqlReply reply =
        query(fmt::format(preamble, is_replica) + std::string(statement) +
                  (statement.empty() ? "" : "; ") + fmt::format(postscript, is_replica),
              deadline);
    if (reply.failure) return reply;
    if (reply.rows.size() < 3) return {};
    const std::size_t own_rows = reply.rows.size() - 2;
    const auto told = [&](std::size_t column) { return reply.cell(own_rows, column); };
    // A server that was demoted during a write may have handed over before the write landed.
    if (told(0) != "0") {
      reply.failure = {"it is read-only (read_only or innodb_read_only), so its rows may be stale",
                       ErrorCode::registry_read_only, "name the primary in the URL"};
    }
    reply.store = {.clock = clock_in(reply.cell(own_rows + 1, 0)),
                   .incarnation = {.primary = told(1), .copy = told(4)},
                   .server = told(2)};
    reply.table_gone = told(3) == "0";
    reply.rows.resize(own_rows);
    return reply;
  }

  [[nodiscard]] int socket() const override { return mysql_get_socket(handle_); }

 private:
  /// Unless it verifies the host name, the library would log in unencrypted to a server without
  /// TLS. So this looks at the greeting first, while the library still waits for its connection. If
  /// TLS is required and the server has none, it shuts the socket for writing and returns false.
  bool agree_on_tls(const Deadline& deadline) {
    os::confine_sigpipe(socket());
    if (tls_ == MysqlTls::disabled || tls_ == MysqlTls::verify_identity) return true;
    const std::optional<bool> offered = offers_tls(socket(), deadline);
    if (offered == true) {
      const my_bool yes = 1;
      return mysql_options(handle_, MYSQL_OPT_SSL_ENFORCE, &yes) == 0;
    }
    if (tls_ == MysqlTls::preferred) return true;
    shutdown(socket(), SHUT_WR);
    return !offered.has_value();  // With no greeting, let the library report the failure.
  }

  bool configure() {
    const auto set = [this](mysql_option option, const void* value) {
      return mysql_options(handle_, option, value) == 0;
    };
    const unsigned int tcp = MYSQL_PROTOCOL_TCP;  // Otherwise "localhost" means a Unix socket.
    const unsigned int never = 0;
    const my_bool yes = 1;
    bool done = set(MYSQL_OPT_NONBLOCK, nullptr) && set(MYSQL_OPT_PROTOCOL, &tcp) &&
                set(MYSQL_OPT_LOCAL_INFILE, &never) && set(MYSQL_SET_CHARSET_NAME, "utf8mb4") &&
                set(MARIADB_OPT_IO_WAIT, reinterpret_cast<const void*>(&Entered::wait));
    if (tls_ < MysqlTls::required) return done;
    for (const auto& [name, option] :
         {std::pair{"ca", MYSQL_OPT_SSL_CA}, std::pair{"cert", MYSQL_OPT_SSL_CERT},
          std::pair{"key", MYSQL_OPT_SSL_KEY}}) {
      const std::string path = url_.parameter(name);
      done = done && (path.empty() || set(option, path.c_str()));
    }
    if (tls_ == MysqlTls::verify_identity && url_.parameter("ca").empty()) {
      if (const auto file = os::host_certificates()) {
        done = done && set(MYSQL_OPT_SSL_CA, file->c_str());
      }
    }
    return done && set(MYSQL_OPT_SSL_ENFORCE, &yes) &&
           (tls_ != MysqlTls::verify_identity || set(MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &yes));
  }

  /// Drives a call to its end. Once time is up the socket is shut, so that the call fails at once
  /// and frees what it holds.
  template <typename T>
  void finish(int wanted, int (*resume)(T*, MYSQL*, int), T& result, const Deadline& deadline) {
    while (wanted != 0) {
      // Once connected, the library makes the socket blocking. Without these timeouts, OpenSSL
      // could wait on it for ever.
      const timeval briefly{0, 1000};
      setsockopt(socket(), SOL_SOCKET, SO_RCVTIMEO, &briefly, sizeof briefly);
      setsockopt(socket(), SOL_SOCKET, SO_SNDTIMEO, &briefly, sizeof briefly);
      const int events = ((wanted & MYSQL_WAIT_READ) != 0 ? POLLIN : 0) |
                         ((wanted & MYSQL_WAIT_WRITE) != 0 ? POLLOUT : 0);
      if (await_socket(socket(), events, deadline) == 0) {
        timed_out_ = true;
        shutdown(socket(), SHUT_RDWR);
      }
      wanted =
          resume(&result, handle_, timed_out_ ? MYSQL_WAIT_TIMEOUT : wanted & ~MYSQL_WAIT_TIMEOUT);
    }
  }

  SqlReply query(std::string_view text, const Deadline& deadline) {
    SqlReply reply;
    int status = 0;
    finish(mysql_real_query_start(&status, handle_, text.data(), text.size()),
           mysql_real_query_cont, status, deadline);
    while (status == 0) {
      MYSQL_RES* result = nullptr;
      finish(mysql_store_result_start(&result, handle_), mysql_store_result_cont, result, deadline);
      if (result == nullptr && mysql_field_count(handle_) > 0) break;
      if (result != nullptr) collect(result, reply);
      if (mysql_more_results(handle_) == 0) return reply;
      finish(mysql_next_result_start(&status, handle_), mysql_next_result_cont, status, deadline);
    }
    reply.failure = failure(deadline);
    return reply;
  }

  static void collect(MYSQL_RES* result, SqlReply& reply) {
    const std::unique_ptr<MYSQL_RES, decltype(mysql_free_result)> owner(result, mysql_free_result);
    while (char* const* row = mysql_fetch_row(result)) {
      const unsigned long* sizes = mysql_fetch_lengths(result);
      SqlRow& cells = reply.rows.emplace_back();
      for (unsigned int i = 0; i < mysql_num_fields(result); ++i) {
        cells.emplace_back(row[i] != nullptr ? row[i] : "", sizes[i]);
      }
    }
  }

  [[nodiscard]] SqlFailure failure(const Deadline& deadline) const {
    if (timed_out_ || deadline.passed()) return {no_answer};
    const unsigned int code = mysql_errno(handle_);
    const std::string why = printable(mysql_error(handle_));
    // A connection that broke under TLS has the same code as a refusal, so look at the message.
    const auto mentions = [text = lower(why)](const char* words) {
      return text.find(words) != std::string::npos;
    };
    if (code == CR_SSL_CONNECTION_ERROR &&
        (mentions("certificate") || mentions("does not support") || mentions("alert") ||
         mentions("no such file") || mentions("key") || mentions("verif"))) {
      return {why, ErrorCode::registry_denied,
              "check the URL's ca=, cert= and key=, the host name, and that the server has TLS "
              "(a certificate that names no host needs ssl-mode=VERIFY_CA or REQUIRED)"};
    }
    return classify(code, why);
  }

  const Url& url_;
  MysqlTls tls_;
  MYSQL* handle_ = nullptr;
  bool timed_out_ = false;
};

}  // namespace

std::unique_ptr<SqlConnection> new_mysql_connection(const Url& url, MysqlTls tls) {
  return std::make_unique<Connection>(url, tls);
}

}  // namespace oncely
