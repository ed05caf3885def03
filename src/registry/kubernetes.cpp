// This back end keeps each record in an annotation of a Kubernetes Lease. Kubernetes itself does
// nothing with a Lease that has no owner, so the Lease lasts until someone deletes it.

#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "diagnostics/try.hpp"
#include "os/keyed_hash.hpp"
#include "registry/backends.hpp"
#include "registry/json_reply.hpp"
#include "registry/kubernetes_api.hpp"
#include "registry/libcurl.hpp"
#include "registry/neighbours.hpp"
#include "text/json.hpp"
#include "text/strings.hpp"
#include "url/percent.hpp"

namespace oncely {
namespace {

using nlohmann::json;

// The labels hold the names as `name_part` gives them, and the annotations hold the true names.
constexpr const char* namespace_tag = "oncely/namespace";
constexpr const char* key_tag = "oncely/key";
constexpr const char* kind_label = "oncely/kind";
constexpr const char* record_annotation = "oncely/record";

/// Returns a form of `name` that Kubernetes accepts, and that no other name has. Stored Leases are
/// found by it, so it can never change.
std::string name_part(std::string_view name) {
  if (is_dns_label(name) && !mentions(name, "--")) return std::string(name);
  std::string stem = lower(name.substr(0, 28));
  std::ranges::replace_if(stem, [](char c) { return !is_dns_label({&c, 1}); }, '-');
  if (stem.empty() || stem.front() == '-') stem.insert(0, "x");
  const os::Hash hash =
      os::keyed_hash("oncely.kubernetes.name", std::as_bytes(std::span(name))).value();
  return fmt::format("{}--{:02x}", stem, fmt::join(std::span(hash).first(16), ""));
}

/// Returns the kind of a record, such as "node" for `node-5`, by which a list can leave it out. It
/// is empty if the key has no `-`.
std::string kind_of(std::string_view key) {
  return mentions(key, "-") ? name_part(key.substr(0, key.find('-'))) : "";
}

/// Returns the spec from which `kubectl get leases` shows a node's holder. Oncely never reads it.
/// It has no times, so that no tool takes the Lease for an expired one and removes it.
std::string spec_for(const Write& write) {
  const auto slot = node_of(write.key) ? JsonFields::parse(write.desired) : std::nullopt;
  if (!slot || !slot->has("token")) return "{}";
  const std::string holder = fmt::format("{} pid {}", printable(slot->text("host").value_or("")),
                                         slot->number("pid").value_or(0));
  return JsonWriter().text("holderIdentity", holder).str();
}

/// Writes a JSON string as Go does, because the API server's `test` compares the spelling.
std::string spelled_as_in_go(const std::string& text) {
  std::string spelled = json(text).dump(-1, ' ', false, json::error_handler_t::replace);
  constexpr std::pair<std::string_view, std::string_view> escapes[] = {{"<", "\\u003c"},
                                                                       {">", "\\u003e"},
                                                                       {"&", "\\u0026"},
                                                                       {"\u2028", "\\u2028"},
                                                                       {"\u2029", "\\u2029"}};
  for (const auto& [plain, escaped] : escapes) {
    for (std::size_t at = 0; (at = spelled.find(plain, at)) != std::string::npos;) {
      spelled.replace(at, plain.size(), escaped);
    }
  }
  return spelled;
}

/// Holds what Oncely needs of one Lease.
struct StoredLease {
  explicit StoredLease(const json& lease) {
    const json& metadata = member(lease, "metadata");
    const json& annotations = member(metadata, "annotations");
    name = text_of(member(metadata, "name"));
    uid = text_of(member(metadata, "uid"));
    owned = !member(metadata, "ownerReferences").empty();
    space = text_of(member(annotations, namespace_tag));
    key = text_of(member(annotations, key_tag));
    has_record = member(annotations, record_annotation).is_string();
    record = text_of(member(annotations, record_annotation));
  }

  std::string name;
  std::string uid;
  bool owned = false;
  std::string space;
  std::string key;
  bool has_record = false;
  std::string record;
};

std::string lease_name(std::string_view space, std::string_view key) {
  return fmt::format("oncely.{}.{}", name_part(space), name_part(key));
}

class Kubernetes final : public Registry {
 public:
  Kubernetes(Url url, NamespaceLocation location)
      : Registry(std::move(location)), api_(std::move(url)) {}

  Result<Snapshot> read(const Read& request, const Deadline& deadline) override {
    // A list makes the API server look at every Lease, so a few GETs cost it less.
    constexpr std::size_t most_single_reads = 4;
    std::vector<std::string> keys = request.keys;
    const bool unasked = !keys.empty() && std::ranges::count(keys, Namespace::key) == 0;
    if (unasked) keys.emplace_back(Namespace::key);
    contemporaries_.clear();
    Snapshot snapshot;
    snapshot.rows = TRY(!keys.empty() && keys.size() <= most_single_reads
                            ? read_each(keys, deadline)
                            : read_listed(selector(keys, request.skip_prefix), deadline));
    if (unasked) snapshot.rows.erase(std::string(Namespace::key));
    snapshot.store = state();
    return snapshot;
  }

  Result<Written> cas(const Write& request, const Deadline& deadline) override {
    const auto answer = TRY(call(request.expected ? patch(request) : creation(request), deadline));
    if (!answer.ok()) return Written{};
    const std::string uid = StoredLease(answer.body).uid;
    if (request.key == Namespace::key && !request.expected) {
      // This write proves that there was no such Lease, as its caller had read.
      namespace_uid_.clear();
      contemporaries_.clear();
    } else if (!contemporaries_.contains(uid)) {
      TRY(read_each({std::string(Namespace::key)}, deadline));
      contemporaries_ = {uid};
    }
    return Written{true, state()};
  }

  std::vector<Finding> examine(const Deadline& deadline) override {
    // The API server checks a dry run against the Role, the quota and its admission policies.
    const Write trial{"trial", "", ""};
    for (KubernetesApi::Request request : {creation(trial), patch(trial)}) {
      request.target += "?dryRun=All";
      if (auto refusal = refused_write(call(request, deadline))) return {std::move(*refusal)};
    }
    const auto leases = list(selector({}, ""), deadline);
    if (auto refusal = refused_write(leases)) return {std::move(*refusal)};
    if (!leases) return {};
    std::vector<std::string> owned;
    for (const StoredLease& lease : *leases) {
      if (lease.owned) owned.push_back(printable(lease.name));
    }
    if (owned.empty()) return {{Severity::info, "owners", "no Lease has an owner reference"}};
    return {{Severity::error, "owners",
             "Kubernetes deletes these Leases, and their marks, when their owners go: " +
                 first_ten(std::move(owned)),
             "remove metadata.ownerReferences from each"}};
  }

  Result<Neighbours> read_neighbours(std::string_view key, const Deadline& deadline) override {
    Neighbours found;
    for (StoredLease& lease : TRY(list(fmt::format("{}={}", key_tag, name_part(key)), deadline))) {
      if (lease.space == location().name || lease.name != lease_name(lease.space, key)) continue;
      if (found.size() < most_neighbours) found[lease.space] = std::move(lease.record);
    }
    return found;
  }

 private:
  using Rows = decltype(Snapshot::rows);

  /// Reads the keys in their order. They must include the namespace's record.
  Result<Rows> read_each(const std::vector<std::string>& keys, const Deadline& deadline) {
    Rows rows;
    std::set<std::string> uids;
    for (const std::string& key : keys) {
      const auto answer = TRY(call({"GET", '/' + name_of(key)}, deadline));
      std::string uid;
      if (answer.ok()) {
        StoredLease lease(answer.body);
        if (!lease.has_record) return foreign(lease);
        rows[key] = std::move(lease.record);
        uid = *uids.insert(std::move(lease.uid)).first;
      }
      if (key != Namespace::key) continue;
      namespace_uid_ = uid;
      contemporaries_ = uids;
    }
    return rows;
  }

  /// Reads the records that match a selector, which must match the namespace's record too.
  Result<Rows> read_listed(const std::string& selector, const Deadline& deadline) {
    std::vector<StoredLease> leases = TRY(list(selector, deadline));
    Rows rows;
    namespace_uid_.clear();
    for (StoredLease& lease : leases) {
      // A copy of a Lease under another name keeps its labels, but is no record.
      if (lease.name != name_of(lease.key)) continue;
      if (lease.key == Namespace::key) namespace_uid_ = lease.uid;
      contemporaries_.insert(std::move(lease.uid));
      rows[lease.key] = std::move(lease.record);
    }
    return rows;
  }

  /// Every page shows the Leases as they were when the first was read.
  Result<std::vector<StoredLease>> list(const std::string& selector, const Deadline& deadline) {
    const std::string query = "?limit=500&labelSelector=" + percent_encode(selector);
    std::vector<StoredLease> leases;
    std::string next;
    do {
      const auto page =
          TRY(call({"GET", next.empty() ? query : query + "&continue=" + next}, deadline));
      if (member(page.body, "kind") != "LeaseList") {
        return Error(ErrorCode::registry_unavailable,
                     location().registry + " gave no list of Leases: " + page.why());
      }
      for (const json& item : member(page.body, "items")) leases.emplace_back(item);
      next = percent_encode(text_of(member(member(page.body, "metadata"), "continue")));
    } while (!next.empty());
    return leases;
  }

  [[nodiscard]] std::string selector(const std::vector<std::string>& keys,
                                     std::string_view skip_prefix) const {
    std::string text = fmt::format("{}={}", namespace_tag, name_part(location().name));
    if (!keys.empty()) {
      std::vector<std::string> parts(keys.size());
      std::ranges::transform(keys, parts.begin(), name_part);
      return text + fmt::format(",{} in ({})", key_tag, join(parts, ","));
    }
    const std::string kind = kind_of(skip_prefix);
    return !kind.empty() && skip_prefix == kind + '-'
               ? text + fmt::format(",{}!={}", kind_label, kind)
               : text;
  }

  [[nodiscard]] KubernetesApi::Request creation(const Write& write) const {
    JsonWriter labels;
    labels.text(namespace_tag, name_part(location().name)).text(key_tag, name_part(write.key));
    labels.text(kind_label, kind_of(write.key));
    JsonWriter annotations;
    annotations.text(namespace_tag, location().name).text(key_tag, write.key);
    annotations.text(record_annotation, write.desired);
    JsonWriter metadata;
    metadata.text("name", name_of(write.key));
    metadata.raw("labels", labels.str()).raw("annotations", annotations.str());
    JsonWriter lease;
    lease.text("apiVersion", "coordination.k8s.io/v1").text("kind", "Lease");
    return {"POST", "", lease.raw("metadata", metadata.str()).raw("spec", spec_for(write)).str()};
  }

  /// A JSON Patch compares the whole record, and fails if the Lease is gone. A PUT would create a
  /// deleted Lease again, and would compare only a version number.
  [[nodiscard]] KubernetesApi::Request patch(const Write& write) const {
    constexpr std::string_view record = "/metadata/annotations/oncely~1record";
    const auto step = [](std::string_view op, std::string_view path, const std::string& value) {
      return JsonWriter().text("op", op).text("path", path).raw("value", value).str();
    };
    return {"PATCH", '/' + name_of(write.key),
            json_array({step("test", record, spelled_as_in_go(write.expected.value())),
                        step("replace", record, json_string(write.desired)),
                        step("add", "/spec", spec_for(write))})};
  }

  Result<KubernetesApi::Answer> call(const KubernetesApi::Request& request,
                                     const Deadline& deadline) {
    auto answer = api_.call(request, deadline);
    if (answer) clock_ = answer->http.date;
    return answer;
  }

  [[nodiscard]] Error foreign(const StoredLease& lease) const {
    return {ErrorCode::registry_corrupt,
            fmt::format("the Lease {} has no annotation {}, so it was edited or is not Oncely's; "
                        "delete it, and at once run: oncely registry recover {}",
                        printable(lease.name), record_annotation, flags_for(location()))};
  }

  /// The clock comes from the last reply's Date header, which tells whole seconds.
  [[nodiscard]] StoreState state() const {
    return {.clock = clock_,
            .incarnation = {.table = namespace_uid_},
            .clock_step = std::chrono::seconds(1)};
  }

  [[nodiscard]] std::string name_of(std::string_view key) const {
    return lease_name(location().name, key);
  }

  KubernetesApi api_;
  std::optional<WallTime> clock_;
  // The UID of the Lease with the namespace's record is the incarnation, because a Lease that is
  // restored from a backup of objects gets a new UID.
  std::string namespace_uid_;
  // The Leases with these UIDs existed when `namespace_uid_` was read. A write that reaches one of
  // them is in the same incarnation, so a renewal needs no second request.
  std::set<std::string> contemporaries_;
};

}  // namespace

Opened open_kubernetes(std::string_view url, NamespaceLocation location) {
  TRY(load_libcurl());
  return {std::make_unique<Kubernetes>(TRY(parse_kubernetes_url(url)), std::move(location))};
}

}  // namespace oncely
