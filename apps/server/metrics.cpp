// The reply to GET /metrics. Labels come from fixed lists, never from a caller's text.

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <limits>

#include "server/service.hpp"

namespace oncely::server {
namespace {

using prometheus::MetricType;
using Labels = std::vector<prometheus::ClientMetric::Label>;

double seconds(std::chrono::duration<double> span) { return span.count(); }

class Metrics {
 public:
  explicit Metrics(const Service& service) : service_(service) {}

  /// Starts a family. It is a counter if its name ends in _total, and otherwise a gauge.
  void family(const std::string& name, const std::string& help) {
    const MetricType type = name.ends_with("_total") ? MetricType::Counter : MetricType::Gauge;
    families_.push_back({"oncely_" + name, help, type, {}});
  }

  template <typename Number>
  void value(Number number, Labels labels = {}) {
    prometheus::ClientMetric& metric = families_.back().metric.emplace_back();
    metric.label = std::move(labels);
    metric.counter.value = metric.gauge.value = static_cast<double>(number);
  }

  /// Adds up one count over all threads.
  template <typename Pick>
  [[nodiscard]] std::uint64_t sum(Pick pick) const {
    std::uint64_t total = pick(service_.reserve_tally).get();
    for (const ThreadState& thread : service_.threads) total += pick(thread.tally).get();
    return total;
  }

  void histogram(std::size_t protocol) {
    families_.back().type = MetricType::Histogram;
    value(0, {{"protocol", std::string(protocols.at(protocol).name)}});
    auto& histogram = families_.back().metric.back().histogram;
    const auto of = [protocol](const Tally& tally) -> const Latencies& {
      return tally.latencies.at(protocol);
    };
    const auto& bounds = Latencies::bounds_ns;
    for (std::size_t i = 0; i <= bounds.size(); ++i) {
      histogram.sample_count += sum([&](const Tally& t) -> auto& { return of(t).buckets.at(i); });
      histogram.bucket.push_back(
          {histogram.sample_count, i < bounds.size() ? static_cast<double>(bounds.at(i)) / 1e9
                                                     : std::numeric_limits<double>::infinity()});
    }
    histogram.sample_sum =
        static_cast<double>(sum([&](const Tally& t) -> auto& { return of(t).total_ns; })) / 1e9;
  }

  [[nodiscard]] std::string text() const {
    return prometheus::TextSerializer().Serialize(families_);
  }

 private:
  const Service& service_;
  std::vector<prometheus::MetricFamily> families_;
};

void add_requests(Metrics& metrics, const Service& service) {
  metrics.family("ready", "1 while Snowflake IDs can be minted and the service is not draining.");
  metrics.value(service.unready().empty());
  metrics.family("ids_total", "IDs handed out.");
  for (std::size_t i = 0; i < kinds().size(); ++i) {
    metrics.value(metrics.sum([i](const Tally& t) -> auto& { return t.ids.at(i); }),
                  {{"kind", std::string(kinds()[i].name)}});
  }
  metrics.family("refusals_total", "Well-formed requests for IDs that were refused.");
  for (std::size_t i = 1; i < std::tuple_size_v<decltype(Tally::refusals)>; ++i) {
    const auto code = static_cast<ErrorCode>(i);
    const std::uint64_t count =
        metrics.sum([i](const Tally& t) -> auto& { return t.refusals.at(i); });
    // The usual reasons are listed even at 0, so that Prometheus's rate() sees the first refusal.
    if (count > 0 || (code >= ErrorCode::clock_drift && code <= ErrorCode::exhausted)) {
      metrics.value(count, {{"reason", to_string(code)}});
    }
  }
  metrics.family("request_duration_seconds", "From a whole request to its finished reply.");
  for (std::size_t i = 0; i < protocols.size(); ++i) metrics.histogram(i);
  metrics.family("connections", "Open connections.");
  metrics.value(service.connections.load());
  metrics.family("connections_limit", "The most connections that may be open.");
  metrics.value(service.most_connections);
  metrics.family("connections_refused_total", "Connections turned away at the limit.");
  metrics.value(metrics.sum([](const Tally& t) -> auto& { return t.connections_refused; }));
  metrics.family("connections_evicted_total", "Connections closed to free their unread replies.");
  metrics.value(metrics.sum([](const Tally& t) -> auto& { return t.connections_evicted; }));
  metrics.family("unauthorised_total", "Requests without the right token.");
  metrics.value(metrics.sum([](const Tally& t) -> auto& { return t.unauthorised; }));
}

void add_leaf_requests(Metrics& metrics) {
  metrics.family("leaf_requests_total", "Requests to Leaf's routes, by the status of the reply.");
  for (const auto& route : {std::pair{"segment", &Tally::leaf_segment},
                            std::pair{"snowflake", &Tally::leaf_snowflake}}) {
    metrics.value(metrics.sum([&](const Tally& t) -> auto& { return (t.*route.second).answered; }),
                  {{"route", route.first}, {"status", "200"}});
    metrics.value(metrics.sum([&](const Tally& t) -> auto& { return (t.*route.second).failed; }),
                  {{"route", route.first}, {"status", "500"}});
  }
}

void add_grants(Metrics& metrics) {
  metrics.family("grant_replies_total", "Replies to clients that mint in their own process.");
  for (const auto& outcome :
       {std::pair{"claimed", &GrantCounts::claimed},
        std::pair{"continued", &GrantCounts::continued},
        std::pair{"released", &GrantCounts::released}, std::pair{"block", &GrantCounts::blocks},
        std::pair{"refused", &GrantCounts::refused}}) {
    metrics.value(metrics.sum([&](const Tally& t) -> auto& { return t.grants.*outcome.second; }),
                  {{"outcome", outcome.first}});
  }
}

void add_generators(Metrics& metrics, const Service& service) {
  std::vector<SnowflakeStats> all;
  all.reserve(service.threads.size());
  for (const ThreadState& thread : service.threads) all.push_back(thread.generator.stats());
  using Stats = const SnowflakeStats&;
  using Value = std::optional<double>;
  const auto each = [&](const char* name, const char* help,
                        const std::function<Value(Stats)>& pick) {
    metrics.family(name, help);
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (const Value value = pick(all[i])) metrics.value(*value, {{"thread", std::to_string(i)}});
    }
  };
  each("node", "The node that this thread mints on.", [](Stats s) -> Value { return s.node; });
  each("borrowed_seconds_total", "Ticks begun ahead of the clock.",
       [](Stats s) -> Value { return seconds(s.borrowed); });
  each("drift_seconds", "How far the last ID is ahead of the clock.",
       [](Stats s) -> Value { return seconds(s.drift); });
  each("lease_left_seconds", "How long minting would go on without a renewal.",
       [](Stats s) -> Value { return seconds(s.lease_left); });
  each("renewals_total", "Acknowledged renewals.",
       [](Stats s) -> Value { return static_cast<double>(s.renewals); });
  each("renewal_failures_total", "Failed attempts to renew or claim.",
       [](Stats s) -> Value { return static_cast<double>(s.registry_failures); });
  each("renewal_latency_seconds", "How long the last renewal took.",
       [](Stats s) -> Value { return seconds(s.renewal_latency); });
  each("clock_offset_seconds", "This host's clock minus the registry's.",
       [](Stats s) { return s.clock_offset ? Value(seconds(*s.clock_offset)) : std::nullopt; });
  each("lifetime_used_ratio", "The share of the layout's lifetime that has passed.",
       [](Stats s) -> Value { return s.lifetime_used; });
  each("registry_space_used_ratio", "The share of the registry's quota in use.",
       [](Stats s) { return s.registry_space_used; });
  each("registry_rolled_back", "1 for an hour after the registry lost writes without showing it.",
       [&](Stats /*stats*/) -> Value { return service.saw_hidden_loss() ? 1 : 0; });
}

void add_tickets(Metrics& metrics, const Service& service) {
  const std::vector<TicketsStats> counters = service.registry_thread.counter_stats();
  std::uint64_t in_hand = 0;
  for (const TicketsStats& stats : counters) in_hand += stats.in_hand;
  metrics.family("tickets_left", "Tickets in hand, over all open counters.");
  metrics.value(in_hand);
  metrics.family("counters_open", "Counters that this instance has been asked for.");
  metrics.value(counters.size());
}

}  // namespace

std::string metrics_text(const Service& service) {
  Metrics metrics(service);
  add_requests(metrics, service);
  add_leaf_requests(metrics);
  add_grants(metrics);
  add_generators(metrics, service);
  add_tickets(metrics, service);
  return metrics.text();
}

}  // namespace oncely::server
