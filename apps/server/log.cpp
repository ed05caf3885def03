#include "server/log.hpp"

#include <spdlog/async_logger.h>
#include <spdlog/details/thread_pool.h>
#include <spdlog/sinks/base_sink.h>
#include <unistd.h>

#include <future>
#include <thread>

#include "os/clocks.hpp"
#include "os/host.hpp"
#include "text/json.hpp"
#include "time/times.hpp"

namespace oncely::server {
namespace {

/// Writes without stdio, because a stuck write would hold stdio's lock and keep the process alive.
class StandardError final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
  void sink_it_(const spdlog::details::log_msg& line) override {
    std::string_view rest(line.payload.data(), line.payload.size());
    while (!rest.empty()) {
      const ssize_t count = write(STDERR_FILENO, rest.data(), rest.size());
      if (count < 0 && errno != EINTR) return;
      rest.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    }
  }
  void flush_() override {}
};

std::shared_ptr<spdlog::details::thread_pool> writer;
std::shared_ptr<spdlog::async_logger> logger;

}  // namespace

Log::Log() {
  writer = std::make_shared<spdlog::details::thread_pool>(8192, 1);
  logger =
      std::make_shared<spdlog::async_logger>("oncely", std::make_shared<StandardError>(), writer,
                                             spdlog::async_overflow_policy::overrun_oldest);
}

Log::~Log() {
  logger.reset();
  std::promise<void> written;
  const std::future<void> done = written.get_future();
  std::thread([pool = std::move(writer), written = std::move(written)]() mutable {
    pool.reset();
    written.set_value();
  }).detach();
  done.wait_for(std::chrono::seconds(1));
}

void log(Severity severity, std::string_view event, std::string_view message, std::string_view key,
         std::string_view json_value) {
  JsonWriter line;
  line.text("time", format_time(os::wall_now())).text("level", to_string(severity));
  line.text("event", event).text("message", message);
  if (!key.empty()) line.raw(key, json_value);
  line.text("host", os::host_name()).number("pid", getpid());
  logger->log(spdlog::level::info, spdlog::string_view_t(line.str() + '\n'));
}

void log_event(const Event& event, std::string_view prefix) {
  if (event.severity == Severity::debug) return;
  log(event.severity, std::string(prefix) + to_string(event.kind), event.message,
      event.node ? "node" : "", std::to_string(event.node.value_or(0)));
}

}  // namespace oncely::server
