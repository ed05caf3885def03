#include <algorithm>

#include "cli/options.hpp"
#include "cli/signals.hpp"
#include "options/values.hpp"
#include "os/files.hpp"
#include "server/limits.hpp"
#include "server/server.hpp"
#include "text/word_list.hpp"
#include "time/times.hpp"

namespace oncely::cli {
namespace {

using namespace std::chrono_literals;

/// A copy of the table without its functions, which a build without the service could not link.
constexpr auto protocols = []() consteval {
  auto rows = server::protocols;
  for (server::Protocol& row : rows) {
    row.open_session = nullptr;
    row.open_probe_session = nullptr;
    row.refusal = nullptr;
  }
  return rows;
}();

Endpoint default_address(const server::Protocol& protocol) {
  return {"127.0.0.1", protocol.default_port};
}

Result<Endpoint> parse_address(const std::string& text) {
  const std::size_t colon = text.rfind(':');
  std::string host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  const auto port =
      colon == std::string::npos ? std::nullopt : parse_number(text.substr(colon + 1), 0, 65535);
  if (port && !host.empty() && printable(host) == host &&
      (bracketed || host.find(':') == std::string::npos)) {
    return Endpoint{host, static_cast<std::uint16_t>(*port)};
  }
  return bad_argument(
      in_quotes(text) +
      " is no address; write HOST:PORT, such as 127.0.0.1:8080, 0.0.0.0:8080 or [::1]:8080");
}

Result<std::string> read_token(const std::string& path) {
  const std::string content = os::read_small_file(path, 4096).value();
  const std::string_view token = trim(without_byte_order_mark(content));
  if (!token.empty() && token.size() <= server::limits::token && is_visible_ascii(token)) {
    return std::string(token);
  }
  return bad_argument(
      in_quotes(path) +
      " must hold one word of 1 to 256 ASCII characters; make one with: openssl rand -hex 32");
}

server::Config read_config(Arguments& arguments) {
  server::Config config;
  const bool any_given = std::ranges::any_of(
      protocols, [&](const server::Protocol& protocol) { return arguments.has(protocol.name); });
  for (std::size_t i = 0; i < protocols.size(); ++i) {
    config.addresses.at(i) = any_given ? arguments.get(protocols.at(i).name, parse_address)
                                       : default_address(protocols.at(i));
  }
  config.threads = arguments.number("threads", 1, 256).value_or(config.threads);
  config.max_connections =
      arguments.number("max-connections", 1, 1'000'000).value_or(config.max_connections);
  config.idle_timeout = arguments.get("idle-timeout", parse_duration).value_or(config.idle_timeout);
  if (config.idle_timeout < 1s || config.idle_timeout > 24h)
    wrong_usage("idle-timeout must be from 1s to 24h");
  config.token = arguments.get("token-file", read_token).value_or("");
  config.tls_certificate = arguments.text("tls-cert").value_or("");
  config.tls_key = arguments.text("tls-key").value_or("");
  if ((arguments.has("tls-cert") || arguments.has("tls-key")) &&
      (config.tls_certificate.empty() || config.tls_key.empty())) {
    wrong_usage("TLS needs both --tls-cert and --tls-key");
  }
  config.registry = arguments.text("registry");
  config.snowflake = snowflake_options(arguments);
  require_nodes_for(config.threads, config.snowflake);
  config.client_nodes = arguments.get("client-nodes", parse_nodes);
  config.max_nodes_per_client = arguments.number("max-nodes-per-client", 0, UINT32_MAX);
  config.grant_connections =
      arguments.number("grant-connections", 2, 64).value_or(config.grant_connections);
  config.stop_requested = stop_requested;
  return config;
}

int run(Arguments& arguments) {
  const server::Config config = read_config(arguments);
#if ONCELY_WITH_SERVER
  catch_stop_signals();
  try {
    server::serve(config);
  } catch (const Error&) {
    if (!stop_requested()) throw;
  }
  dismiss_stop_signal();
  return exit_done;
#else
  Error(ErrorCode::not_built,
        "this build leaves out the service; configure it with -DONCELY_WITH_SERVER=ON")
      .raise();
#endif
}

}  // namespace

Command serve_command() {
  std::vector<Flag> address_flags;
  std::vector<std::string> names;
  std::vector<std::string> addresses;
  for (const server::Protocol& protocol : protocols) {
    address_flags.push_back(
        {std::string(protocol.name), "HOST:PORT", std::string(protocol.help), true});
    names.push_back("--" + address_flags.back().name);
    addresses.push_back(default_address(protocol).to_string());
  }
  const std::vector<Flag> flags{
      {"threads", "K", "I/O threads, each with a node of its own (default: 1; at most 256)", true},
      {"token-file", "FILE", "Require this token, as a Bearer token or with AUTH", true},
      {"tls-cert", "FILE", "Serve every protocol over TLS with this PEM certificate chain", true},
      {"tls-key", "FILE", "Its key", true},
      {"max-connections", "N", "Turn away connections beyond this many (default: 10,000)", true},
      {"idle-timeout", "D", "Close a connection that is silent for this long (default: 5m)", true},
      {"client-nodes", "A-B", "Grant only these nodes (default: all but the lowest 1/64)", true},
      {"max-nodes-per-client", "N", "Grant one process at most this many nodes (default: 64)",
       true},
      {"grant-connections", "N", "Connections to the registry for grants and blocks (default: 2)",
       true}};
  return {"serve", "Serve IDs and grants over HTTP, and IDs over the Redis protocol",
          address_flags + flags + snowflake_flags(),
          "With neither " + join(names, " nor ") + ", it serves every protocol, on " +
              word_list(addresses, "and") + R"(.
SIGTERM finishes the requests under way, releases the nodes and exits with status 0.

Examples:
  oncely serve
  oncely serve --http 127.0.0.1:9000 --threads 2 --registry etcd://127.0.0.1:2379)",
          run};
}

}  // namespace oncely::cli
