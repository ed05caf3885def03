#include <oncely/snowflake.hpp>

#include "diagnostics/reporting.hpp"
#include "diagnostics/try.hpp"
#include "options/environment.hpp"
#include "snowflake/minter.hpp"

namespace oncely {

Result<Snowflake> Snowflake::try_open(std::string_view url, Options options) {
  return without_throwing([&]() -> Result<Snowflake> {
    auto address = TRY(locate_registry(url, options.namespace_name));
    auto registry = TRY(SharedRegistry::open(address));
    auto config = TRY(resolve_config(*registry, std::move(address), std::move(options)));
    const Layout layout = config.space.layout;
    auto minter = std::make_unique<Minter>(std::move(config));
    TRY(minter->claim(std::move(registry)));
    return Snowflake(std::move(minter), layout);
  });
}

Snowflake Snowflake::open(std::string_view url, Options options) {
  return try_open(url, std::move(options)).value();
}

Result<Snowflake> Snowflake::try_from_environment(Options options) {
  const std::string url = TRY(apply_environment(options));
  return try_open(url, std::move(options));
}

Snowflake Snowflake::from_environment(Options options) {
  return try_from_environment(std::move(options)).value();
}

Snowflake::Snowflake(std::unique_ptr<Minter> minter, const Layout& layout) noexcept
    : minter_(std::move(minter)), layout_(layout) {}
Snowflake::Snowflake(Snowflake&& other) noexcept = default;
Snowflake& Snowflake::operator=(Snowflake&& other) noexcept = default;
Snowflake::~Snowflake() = default;

Id Snowflake::next_in_full() {
  if (!minter_) moved_from_error().raise();
  if (Id id; owner_.take_earlier(id)) return id;
  const Run run = minter_->take(1, &owner_);
  return minter_->format().id(run.count > 0 ? run.first : minter_->take_or_wait(1).value().first);
}

Result<Id> Snowflake::try_next_in_full() noexcept {
  if (!minter_) return moved_from_error();
  if (Id id; owner_.take_earlier(id)) return id;
  const Run run = minter_->take(1, &owner_);
  return minter_->format().id(run.count > 0 ? run.first : TRY(minter_->take_or_refuse(1)).first);
}

Result<Id> Snowflake::try_next_for(std::chrono::milliseconds max_wait) noexcept {
  if (!minter_) return moved_from_error();
  if (Id id; owner_.take(id)) return id;
  Run run = minter_->take(1, &owner_);
  if (run.count == 0)
    run = TRY(without_throwing([&] { return minter_->take_or_wait(1, max_wait); }));
  return minter_->format().id(run.first);
}

void Snowflake::fill(std::span<Id> ids) {
  if (!minter_) moved_from_error().raise();
  while (!ids.empty()) {
    Run run = minter_->take(ids.size());
    if (run.count == 0) run = minter_->take_or_wait(ids.size()).value();
    minter_->format().spell_out(run.first, ids.first(run.count));
    ids = ids.subspan(run.count);
  }
}

Filled Snowflake::try_fill(std::span<Id> ids) noexcept {
  if (!minter_) return {0, moved_from_error()};
  // The service and the Python package ask for single IDs in this way.
  if (ids.size() == 1 && owner_.take(ids.front())) return {1, std::nullopt};
  std::size_t count = 0;
  while (count < ids.size()) {
    Run run = minter_->take(ids.size() - count, &owner_);
    if (run.count == 0) {
      const auto retried = minter_->take_or_refuse(ids.size() - count);
      if (!retried) return {count, retried.error()};
      run = *retried;
    }
    minter_->format().spell_out(run.first, ids.subspan(count, run.count));
    count += run.count;
  }
  return {count, std::nullopt};
}

Snowflake::Stats Snowflake::stats() const { return minter_ ? minter_->stats() : Stats(); }

void Snowflake::close() noexcept {
  if (minter_) minter_->close();
}

}  // namespace oncely
