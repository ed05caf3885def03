// This back end speaks to etcd through its v3 JSON gateway. The gateway has keys and values in
// base64 and 64-bit numbers as strings, and leaves out members that are zero, false or empty.

#include <fmt/core.h>
#include <openssl/evp.h>

#include <cstdlib>

#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "registry/backends.hpp"
#include "registry/http_client.hpp"
#include "registry/json_reply.hpp"
#include "registry/libcurl.hpp"
#include "registry/neighbours.hpp"
#include "text/json.hpp"
#include "text/strings.hpp"
#include "url/url.hpp"

namespace oncely {
namespace {

using nlohmann::json;

// These are gRPC's status codes, as they appear in error replies.
constexpr int invalid_argument = 3;
constexpr int permission_denied = 7;
constexpr int resource_exhausted = 8;
constexpr int failed_precondition = 9;
constexpr int unauthenticated = 16;

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

std::string base64(std::string_view plain) {
  std::string text((plain.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), bytes_of(plain),
                  static_cast<int>(plain.size()));
  return text;
}

std::string from_base64(std::string_view text) {
  std::string plain(text.size(), '\0');
  const int length = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(plain.data()), bytes_of(text),
                                     static_cast<int>(text.size()));
  const int padding = (text.ends_with('=') ? 1 : 0) + (text.ends_with("==") ? 1 : 0);
  plain.resize(static_cast<std::size_t>(std::max(length - padding, 0)));
  return plain;
}

std::string one_key(std::string_view key) { return JsonWriter().text("key", base64(key)).str(); }

std::string keys_between(std::string_view first, std::string_view end) {
  return JsonWriter().text("key", base64(first)).text("range_end", base64(end)).str();
}

/// Holds the answer of one member of the cluster to one request.
struct Answer {
  HttpClient::Reply http;
  json body;

  [[nodiscard]] bool ok() const { return http.status == 200 && member(body, "header").is_object(); }
  [[nodiscard]] bool has_code(int code) const { return member(body, "code") == code; }
  /// The clock comes from the Date header, which follows the transaction and tells whole seconds.
  [[nodiscard]] StoreState store() const {
    return {.clock = http.date,
            .incarnation = {.cluster = text_of(member(member(body, "header"), "cluster_id"))},
            .clock_step = std::chrono::seconds(1)};
  }
  [[nodiscard]] std::string why() const {
    if (http.status == 0) return http.failure;
    const std::string message = text_of(member(body, "message"));
    if (!message.empty()) return printable(message);
    return fmt::format("HTTP {} {}", http.status, in_quotes(trim(http.body)));
  }
  [[nodiscard]] bool lacks_gateway() const { return http.status == 404 && !body.is_object(); }
  /// The request had no effect if it was never sent, or etcd refused it before proposing it.
  [[nodiscard]] bool surely_not_applied() const {
    return !http.maybe_sent ||
           (!http.sent_twice && (mentions(why(), "no leader") || lacks_gateway()));
  }
  [[nodiscard]] bool token_refused() const {
    return has_code(unauthenticated) || mentions(why(), "revision of auth store is old") ||
           mentions(why(), "user name is empty");
  }
};

class Etcd final : public Registry {
 public:
  Etcd(Url url, NamespaceLocation location)
      : Registry(std::move(location)),
        url_(std::move(url)),
        root_((url_.path.empty() ? "/oncely" : url_.path) + '/'),
        prefix_(root_ + this->location().name + '/'),
        http_({url_.parameter("ca"), url_.parameter("cert"), url_.parameter("key")}) {}

  Result<Snapshot> read(const Read& request, const Deadline& deadline) override {
    std::vector<std::string> ranges;
    ranges.reserve(request.keys.size());
    for (const std::string& key : request.keys) ranges.push_back(one_key(prefix_ + key));
    if (request.keys.empty() && request.skip_prefix.empty()) {
      ranges = {keys_between(prefix_, end_of(prefix_))};
    } else if (request.keys.empty()) {
      const std::string skipped = prefix_ + request.skip_prefix;
      ranges = {keys_between(prefix_, skipped), keys_between(end_of(skipped), end_of(prefix_))};
    }
    auto snapshot = TRY(read_ranges(prefix_, ranges, deadline));
    // A key with a further slash belongs to another namespace, whose prefix extends ours.
    std::erase_if(snapshot.rows, [](const auto& row) { return mentions(row.first, "/"); });
    return snapshot;
  }

  Result<Written> cas(const Write& request, const Deadline& deadline) override {
    // The gateway ignores members that it does not know: one misspelling here would make the write
    // unconditional. The contract tests watch for that.
    const std::string key = base64(prefix_ + request.key);
    JsonWriter compare;
    compare.text("key", key).text("result", "EQUAL");
    if (request.expected) {
      compare.text("target", "VALUE").text("value", base64(*request.expected));
    } else {
      compare.text("target", "CREATE").text("create_revision", "0");
    }
    const auto put = JsonWriter().text("key", key).text("value", base64(request.desired)).str();
    const std::string body =
        JsonWriter()
            .raw("compare", json_array({compare.str()}))
            .raw("success", json_array({JsonWriter().raw("request_put", put).str()}))
            .str();
    const auto answer = TRY(call("/v3/kv/txn", body, false, deadline));
    const bool applied = member(answer.body, "succeeded") == true;
    if (!applied && answer.http.sent_twice) {
      return Error(ErrorCode::registry_unavailable,
                   location().registry + " dropped the connection during a write");
    }
    return Written{applied, answer.store()};
  }

  std::optional<Usage> usage(const Deadline& deadline) override {
    auto measured = measure(deadline);
    return measured ? std::optional(std::move(*measured)) : std::nullopt;
  }

  std::vector<Finding> examine(const Deadline& deadline) override {
    std::vector<Finding> findings;
    if (const auto space = measure(deadline)) {
      findings.push_back(space->finding);
    } else if (space.error().code() == ErrorCode::registry_denied) {
      findings.push_back(
          {Severity::warning, "space",
           "this etcd refuses its status to this user, so its quota cannot be watched",
           "alert on etcd's own metrics etcd_mvcc_db_total_size_in_bytes and "
           "etcd_server_quota_backend_bytes; at the quota all renewals fail"});
    }
    // This trial writes nothing, because with nothing to compare, the failure branch never runs.
    // etcd still checks the branch's put against the role and the quota.
    const auto put = JsonWriter().text("key", base64(prefix_ + std::string(Namespace::key))).str();
    const auto branch = json_array({JsonWriter().raw("request_put", put).str()});
    const auto trial =
        call("/v3/kv/txn", JsonWriter().raw("failure", branch).str(), true, deadline);
    if (auto refusal = refused_write(trial)) {
      findings.push_back(std::move(*refusal));
    }
    // etcd does not tell its flags, but it does refuse to read a revision that was compacted away.
    const std::string oldest =
        JsonWriter().text("key", base64(prefix_)).text("revision", "1").str();
    const auto history = call("/v3/kv/range", oldest, true, deadline);
    if (history) {
      findings.push_back(
          {Severity::warning, "compaction",
           "this etcd has never been compacted; without auto-compaction it keeps every renewal "
           "until its quota is full",
           "start etcd with --auto-compaction-retention=1h, unless it has that and is still "
           "young"});
    } else if (mentions(history.error().message(), "compacted")) {
      findings.push_back({Severity::info, "compaction", "this etcd's history has been compacted"});
    }
    return findings;
  }

  Result<Neighbours> read_neighbours(std::string_view key, const Deadline& deadline) override {
    constexpr std::size_t most_in_a_txn = 100;
    const std::vector<std::string> names = TRY(list_neighbours(deadline));
    Neighbours found;
    for (std::size_t first = 0; first < names.size(); first += most_in_a_txn) {
      std::vector<std::string> ranges;
      for (std::size_t i = first; i < std::min(first + most_in_a_txn, names.size()); ++i) {
        ranges.push_back(one_key(fmt::format("{}{}/{}", root_, names[i], key)));
      }
      const Snapshot records = TRY(read_ranges(root_, ranges, deadline));
      for (const auto& [path, value] : records.rows) found[path.substr(0, path.find('/'))] = value;
    }
    return found;
  }

 private:
  static constexpr const char* make_room =
      "run `etcdctl compact`, `defrag` and `alarm disarm`, and start etcd with "
      "--auto-compaction-retention=1h";

  /// Reads the ranges in one transaction. The keys of the result leave out `folder`.
  Result<Snapshot> read_ranges(const std::string& folder, const std::vector<std::string>& ranges,
                               const Deadline& deadline) {
    const std::string requests = json_array_of(ranges, [](const std::string& range) {
      return JsonWriter().raw("request_range", range).str();
    });
    const auto answer =
        TRY(call("/v3/kv/txn", JsonWriter().raw("success", requests).str(), true, deadline));
    const json& responses = member(answer.body, "responses");
    if (!responses.is_array() || responses.size() != ranges.size()) {
      return Error(ErrorCode::registry_unavailable, location().registry + " answers unlike etcd");
    }
    Snapshot snapshot{{}, answer.store()};
    for (const json& response : responses) {
      for (const json& row : member(member(response, "response_range"), "kvs")) {
        const std::string key = from_base64(text_of(member(row, "key")));
        if (!key.starts_with(folder)) continue;
        snapshot.rows[key.substr(folder.size())] = from_base64(text_of(member(row, "value")));
      }
    }
    return snapshot;
  }

  /// Each page of keys starts after the whole namespace in which the last page ended. So a
  /// namespace costs one page at most, however many records it has.
  Result<std::vector<std::string>> list_neighbours(const Deadline& deadline) {
    constexpr std::size_t page_size = 200;
    std::vector<std::string> names;
    std::string from = root_;
    for (std::size_t pages = 0; pages <= most_neighbours; ++pages) {
      JsonWriter range;
      range.text("key", base64(from)).text("range_end", base64(end_of(root_)));
      range.number("limit", page_size).flag("keys_only", true);
      const Snapshot page = TRY(read_ranges(root_, {range.str()}, deadline));
      for (const auto& [path, value] : page.rows) {
        const std::string name = path.substr(0, path.find('/'));
        from = name == path ? root_ + path + '\0' : end_of(root_ + name + '/');
        if (name == path || name == location().name) continue;
        if (names.empty() || names.back() != name) names.push_back(name);
        if (names.size() == most_neighbours) return names;
      }
      if (page.rows.size() < page_size) break;
    }
    return names;
  }

  Result<Usage> measure(const Deadline& deadline) {
    const auto status = TRY(call("/v3/maintenance/status", "{}", true, deadline));
    const double size = std::strtod(text_of(member(status.body, "dbSize")).c_str(), nullptr);
    // Only the metrics tell the quota. They are costly to fetch, so skip them for a tiny database.
    constexpr double mebibyte = 1 << 20;
    if (quota_ == 0 && size > mebibyte / 8) quota_ = read_quota(deadline);
    const double quota = quota_ > 0 ? quota_ : 2048 * mebibyte;
    Usage usage{size / quota,
                {Severity::info, "space",
                 fmt::format("{} uses {:.1f} MiB, {:.0f}% of its quota", location().registry,
                             size / mebibyte, size / quota * 100)}};
    if (usage.share >= 0.8) {
      usage.finding.severity = Severity::warning;
      usage.finding.advice = std::string("at the quota all renewals fail; ") + make_room;
    }
    return usage;
  }

  /// Tries the endpoints in turn, beginning with the last one that worked. A request that is not
  /// `repeatable` goes to the next endpoint only if it surely had no effect.
  Result<Answer> call(std::string_view path, const std::string& body, bool repeatable,
                      const Deadline& deadline) {
    std::vector<std::string> failures;
    std::string_view advice =
        "check that it runs, and the URL's host, port and scheme (etcds:// for TLS)";
    for (std::size_t left = url_.endpoints.size(); left > 0; --left) {
      bool sent = false;
      Answer answer = ask_member(path, body, deadline.share(left), sent);
      if (answer.ok()) return answer;
      TRY(check_not_refused(answer));
      if (answer.lacks_gateway()) {
        advice =
            "if that is etcd 3.4 or later, its JSON gateway is off: set enable-grpc-gateway: true "
            "in its configuration file, or start it with --enable-grpc-gateway";
      }
      failures.push_back(url_.endpoints[current_].to_string() + ": " + answer.why());
      current_ = (current_ + 1) % url_.endpoints.size();
      if (!repeatable && sent && !answer.surely_not_applied()) break;
    }
    return Error(ErrorCode::registry_unavailable,
                 fmt::format("cannot reach etcd at {}; {}", join(failures, "; "), advice));
  }

  /// Sends a request to the current member. It logs in first, and again if the token has expired.
  Answer ask_member(std::string_view path, const std::string& body, const Deadline& deadline,
                    bool& sent) {
    for (bool fresh = false;; token_.clear()) {
      if (!url_.user.empty() && token_.empty()) {
        const auto login = JsonWriter().text("name", url_.user).text("password", url_.password);
        Answer answer = post("/v3/auth/authenticate", login.str(), deadline);
        const bool auth_is_off = answer.has_code(failed_precondition);
        if (!answer.ok() && !auth_is_off) return answer;
        token_ = printable(text_of(member(answer.body, "token")), 8192);
        fresh = true;
      }
      sent = true;
      Answer answer = post(path, body, deadline);
      if (fresh || url_.user.empty() || !answer.token_refused() || answer.http.sent_twice) {
        return answer;
      }
    }
  }

  Answer post(std::string_view path, const std::string& body, const Deadline& deadline) {
    // Without this header, a member cut off from its leader hangs instead of failing.
    std::vector<std::string> headers{"Content-Type: application/json",
                                     "Grpc-Metadata-Hasleader: true"};
    if (!token_.empty()) headers.push_back("Authorization: " + token_);
    Answer answer{http_.send(address(path), headers, body, deadline), {}};
    answer.body = json::parse(answer.http.body, nullptr, false);
    return answer;
  }

  [[nodiscard]] std::string address(std::string_view path) const {
    return fmt::format("{}://{}{}", url_.scheme == "etcds" ? "https" : "http",
                       url_.endpoints[current_].to_string(), path);
  }

  /// Fails for a refusal that every member would repeat, so that no other member is tried.
  Result<void> check_not_refused(const Answer& answer) const {
    const std::string why = answer.why();
    const auto refusal = [&](ErrorCode code, std::string_view what, std::string_view advice) {
      return Error(code, fmt::format("etcd at {} {} ({}); {}", url_.endpoints[current_].to_string(),
                                     what, why, advice));
    };
    if (answer.has_code(resource_exhausted) && mentions(why, "space")) {
      return refusal(ErrorCode::registry_full, "is full", make_room);
    }
    if (answer.has_code(permission_denied) ||
        (answer.http.status != 0 && mentions(why, "permission denied")) ||
        mentions(why, "user name is empty") ||
        (answer.has_code(invalid_argument) && mentions(why, "authentication failed"))) {
      return refusal(ErrorCode::registry_denied, "refused access",
                     "give USER:PASSWORD@ in the URL, for a role that may read and write " +
                         printable(prefix_));
    }
    if (mentions(answer.http.body, "CommonName")) {
      return refusal(ErrorCode::registry_denied, "refused the client certificate",
                     "with auth on, its gateway takes only a certificate without a CN");
    }
    if (answer.http.tls_refused) {
      return refusal(ErrorCode::registry_denied, "failed the TLS handshake",
                     "check the URL's ca=, cert= and key=, and the host name");
    }
    if (mentions(why, "compacted")) return Error(ErrorCode::registry_unavailable, why);
    return {};
  }

  /// Returns the quota in bytes, -1 if the metrics do not tell it, or 0 if no reply came.
  double read_quota(const Deadline& deadline) {
    const HttpClient::Reply metrics = http_.send(address("/metrics"), {}, "", deadline);
    constexpr std::string_view name = "\netcd_server_quota_backend_bytes ";
    const std::size_t at = metrics.body.find(name);
    if (at == std::string::npos) return metrics.status == 0 ? 0 : -1;
    // The number is parsed as JSON, because strtod would follow the program's locale.
    const std::size_t start = at + name.size();
    const json quota = json::parse(
        metrics.body.substr(start, metrics.body.find('\n', start) - start), nullptr, false);
    return quota.is_number() && quota > 0 ? quota.get<double>() : -1;
  }

  Url url_;
  std::string root_;  // The keys of every namespace begin with this.
  std::string prefix_;
  HttpClient http_;
  std::size_t current_ = 0;
  std::string token_;
  double quota_ = 0;  // It is 0 until the metrics have been read.
};

}  // namespace

Opened open_etcd(std::string_view url, NamespaceLocation location) {
  auto parsed = TRY(Url::parse(url, 2379, {"ca", "cert", "key"}));
  if (parsed.scheme == "etcd" &&
      parsed.parameters.size() > parsed.parameters.count("password_file")) {
    return bad_argument("ca=, cert= and key= need TLS: write etcds:// instead of etcd://");
  }
  TRY(load_libcurl());
  return {std::make_unique<Etcd>(std::move(parsed), std::move(location))};
}

}  // namespace oncely
