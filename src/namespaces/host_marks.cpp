#include "namespaces/host_marks.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <thread>

#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "os/fork.hpp"
#include "os/host.hpp"
#include "os/platform.hpp"
#include "text/strings.hpp"
#include "time/times.hpp"

namespace oncely {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

struct Header {
  std::array<char, 8> magic{'o', 'n', 'c', 'e', 'l', 'y', '1', '\n'};
  std::int64_t made_at_ms = 0;  ///< It is on the boot clock, which nobody can set.
};

std::int64_t boot_ms() { return os::boot_now().time_since_epoch() / 1ms; }

/// An object of this class keeps the marks file open, and lives only for one call.
class MarksFile {
 public:
  explicit MarksFile(const std::string& path) : path_(path) {}

  Result<void> open() {
    // O_CREAT is left out, since with it the kernel may refuse another user's file in /dev/shm.
    constexpr int flags = O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
    file_.number = ::open(path_.c_str(), flags);
    if (file_.number < 0 && errno == ENOENT) {
      TRY(create());
      file_.number = ::open(path_.c_str(), flags);
    }
    if (file_.number < 0) return unusable(os::system_message(errno));
    if (pread(file_.number, &header_, sizeof header_, 0) != sizeof header_ ||
        header_.magic != Header().magic) {
      return unusable("it is not a file that Oncely made");
    }
    return {};
  }

  /// The lock lasts until the file is closed.
  Result<void> lock(const Deadline& deadline) const {
    while (flock(file_.number, LOCK_EX | LOCK_NB) != 0) {
      if (errno != EWOULDBLOCK) return unusable(os::system_message(errno));
      if (deadline.passed()) {
        return Error(ErrorCode::registry_unavailable,
                     printable(path_) + " stayed locked; look for a stopped process");
      }
      std::this_thread::sleep_for(200us);
    }
    return {};
  }

  /// A file from an earlier boot can seem to come from the future. It counts as made at this boot.
  [[nodiscard]] milliseconds age() const {
    const std::int64_t now = boot_ms();
    return milliseconds(
        header_.made_at_ms >= 0 && header_.made_at_ms <= now ? now - header_.made_at_ms : now);
  }

  Result<WallTime> mark(std::uint32_t node) const {
    std::int64_t unix_ms = 0;
    if (pread(file_.number, &unix_ms, sizeof unix_ms, offset_of(node)) < 0) {
      return unusable(os::system_message(errno));
    }
    return WallTime(milliseconds(std::clamp<std::int64_t>(unix_ms, 0, std::int64_t{1} << 57)));
  }

  Result<void> set_mark(std::uint32_t node, WallTime mark) const {
    const std::int64_t unix_ms = mark.time_since_epoch().count();
    const ssize_t written = pwrite(file_.number, &unix_ms, sizeof unix_ms, offset_of(node));
    return written == sizeof unix_ms ? Result<void>() : unwritable(errno);
  }

 private:
  struct Descriptor {
    int number = -1;
    ~Descriptor() {
      if (number >= 0) close(number);
    }
  };

  static off_t offset_of(std::uint32_t node) { return off_t{sizeof(Header)} + off_t{8} * node; }

  /// Builds the file under another name and then links it, so that no other user finds it empty or
  /// unwritable.
  Result<void> create() const {
    std::string draft = path_ + ".XXXXXX";
    const Descriptor file{mkostemp(draft.data(), O_CLOEXEC)};
    if (file.number < 0) return unwritable(errno);
    const Header header{.made_at_ms = boot_ms()};
    const bool made = fchmod(file.number, 0666) == 0 &&
                      write(file.number, &header, sizeof header) == sizeof header &&
                      (link(draft.c_str(), path_.c_str()) == 0 || errno == EEXIST);
    const int cause = errno;
    unlink(draft.c_str());
    return made ? Result<void>() : unwritable(cause);
  }

  [[nodiscard]] Error unwritable(int cause) const {
    if (cause != ENOSPC && cause != EDQUOT && cause != EFBIG) {
      return unusable(os::system_message(cause));
    }
    return {ErrorCode::registry_full,
            fmt::format("cannot write {}: the disk is full, or a quota or size limit is reached; "
                        "free some space",
                        printable(path_))};
  }

  [[nodiscard]] Error unusable(const std::string& why) const {
    return {ErrorCode::system,
            fmt::format("cannot use {}, which keeps this host's users of the local registry apart: "
                        "{}\n  every user must be able to write it; or else stop every process "
                        "that uses `local`, and then "
                        "remove it or set {} to another folder for all of them",
                        printable(path_), why, shared_folder_variable)};
  }

  os::DelayFork delay_;  // A forked child would keep the lock.
  const std::string& path_;
  Descriptor file_;
  Header header_;
};

class HostMarks final : public Registry {
 public:
  HostMarks(std::shared_ptr<Registry> inner, std::string path, const Layout& layout, MarksOf whose)
      : Registry(inner->location()),
        inner_(std::move(inner)),
        path_(std::move(path)),
        layout_(layout),
        whose_(whose) {}

  Result<Snapshot> read(const Read& request, const Deadline& deadline) override {
    auto snapshot = inner_->read(request, deadline);
    if (!snapshot) return snapshot;
    MarksFile file(path_);
    TRY(file.open());
    for (const std::string& key : request.keys) {
      const auto node = node_of(key);
      const WallTime mark = node ? TRY(file.mark(*node)) : WallTime();
      if (mark == WallTime()) continue;
      adopt(*node, snapshot->find(key));
      if (!is_ours(*node, mark)) snapshot->reserved[*node] = mark;
    }
    return snapshot;
  }

  Result<Written> cas(const Write& request, const Deadline& deadline) override {
    const auto node = node_of(request.key);
    if (!node) return inner_->cas(request, deadline);
    const Slot slot = TRY(decode_slot(request.desired, *node, location()));
    // The write that confirms a rollback may name an earlier holder. That write grants nothing, so
    // it needs no mark in the file.
    if (!slot.holder || (whose_ == MarksOf::this_process && slot.holder->pid != getpid()))
      return inner_->cas(request, deadline);
    adopt(*node, request.expected);
    const WallTime before = our_node_ == node ? our_mark_ : WallTime();
    const WallTime from = start_of(layout_, slot.holder->from);
    const auto replaced = TRY(exchange(*node, from, start_of(layout_, slot.mark), deadline));
    if (!replaced) return Written{};
    auto written = inner_->cas(request, deadline);
    // This write gives no grant, so put the old mark back and let others have the node.
    if (!written || !written->applied) {
      TRY(exchange(*node, {}, std::max(*replaced, before), Deadline(100ms)));
      our_mark_ = before;
    }
    return written;
  }

  Result<void> prepare(const Deadline& deadline) override { return inner_->prepare(deadline); }

 private:
  /// For clients, takes the mark in a slot's `bytes` as the last one that this object set.
  void adopt(std::uint32_t node, const std::optional<std::string>& bytes) {
    if (whose_ != MarksOf::clients) return;
    our_node_.reset();
    if (!bytes) return;
    const auto slot = decode_slot(*bytes, node, location());
    if (!slot || !slot->held()) return;
    our_node_ = node;
    our_mark_ = start_of(layout_, slot->mark);
  }

  [[nodiscard]] bool is_ours(std::uint32_t node, WallTime mark) const {
    return our_node_ == node && our_mark_ == mark;
  }

  /// Sets the node's mark and returns the old mark. If the old mark is not ours and lies above
  /// `from`, it changes nothing and returns nothing.
  Result<std::optional<WallTime>> exchange(std::uint32_t node, WallTime from, WallTime mark,
                                           const Deadline& deadline) {
    MarksFile file(path_);
    TRY(file.open());
    TRY(file.lock(deadline));
    const WallTime old = TRY(file.mark(node));
    if (old > from && !is_ours(node, old)) return std::optional<WallTime>();
    TRY(file.set_mark(node, mark));
    our_node_ = node;
    our_mark_ = mark;
    return std::optional(old);
  }

  std::shared_ptr<Registry> inner_;
  std::string path_;
  Layout layout_;
  MarksOf whose_;
  std::optional<std::uint32_t> our_node_;  // The node whose mark this object set last.
  WallTime our_mark_;
};

std::string path_in(const std::string& folder, std::string_view namespace_name) {
  return fmt::format("{}/oncely-{}.marks", folder, namespace_name);
}

Result<Finding> examine_file(const std::string& path) {
  MarksFile file(path);
  TRY(file.open());
  const WallTime furthest = os::wall_now() + Namespace::longest_lease + Namespace::largest_drift;
  constexpr std::uint32_t nodes_examined = 1024;
  for (std::uint32_t node = 0; node < nodes_examined; ++node) {
    const WallTime mark = TRY(file.mark(node));
    if (mark <= furthest) continue;
    return Finding{Severity::warning, "host-marks",
                   fmt::format("{} bars node {} until {}, so a clock was wrong", printable(path),
                               node, format_time(mark)),
                   "use other nodes; without this file, the IDs that were minted by that clock "
                   "could repeat when their time comes"};
  }
  return Finding{Severity::info, "host-marks", printable(path) + " keeps this host's users apart"};
}

}  // namespace

std::optional<Finding> examine_host_marks(std::string_view namespace_name) {
  const std::string path = path_in(
      os::environment(shared_folder_variable).value_or(os::host_wide_folder), namespace_name);
  if (access(path.c_str(), F_OK) != 0) return std::nullopt;
  const Result<Finding> finding = examine_file(path);
  if (finding) return *finding;
  const auto lines = split(finding.error().message(), '\n');
  return Finding{Severity::error, "host-marks", std::string(lines.front()),
                 std::string(trim(lines.back()))};
}

Result<std::optional<HostMarksFile>> find_host_marks(std::string_view namespace_name) {
  const auto chosen = os::environment(shared_folder_variable);
  if (chosen && (!chosen->starts_with('/') || access(chosen->c_str(), F_OK) != 0)) {
    return bad_argument(fmt::format("{} must be the absolute path of a folder that exists",
                                    shared_folder_variable));
  }
  const std::string folder = chosen.value_or(os::host_wide_folder);
  if (!chosen && access(folder.c_str(), W_OK) != 0) return std::optional<HostMarksFile>();
  const std::string path = path_in(folder, namespace_name);
  MarksFile file(path);
  TRY(file.open());
  return std::optional(HostMarksFile{path, file.age()});
}

Result<bool> raise_host_mark(const std::string& path, std::uint32_t node, WallTime from,
                             WallTime until, const Deadline& deadline) {
  MarksFile file(path);
  TRY(file.open());
  TRY(file.lock(deadline));
  if (TRY(file.mark(node)) > from) return false;
  TRY(file.set_mark(node, until));
  return true;
}

std::unique_ptr<Registry> with_host_marks(std::shared_ptr<Registry> registry, std::string path,
                                          const Layout& layout, MarksOf whose) {
  return std::make_unique<HostMarks>(std::move(registry), std::move(path), layout, whose);
}

}  // namespace oncely
