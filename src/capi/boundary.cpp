#include "capi/boundary.hpp"

#include <oncely/version.hpp>

#include <array>
#include <new>
#include <string>

#include "diagnostics/reporting.hpp"
#include "text/strings.hpp"

namespace oncely::capi {
namespace {

// The message is kept as plain bytes, so that recording it allocates nothing, and works even while
// the thread is ending.
constinit thread_local std::array<char, 2048> last_message{};
constinit thread_local std::int64_t last_retry_after = -1;

}  // namespace

oncely_status fail(const Error& error) noexcept {
  last_message[error.message().copy(last_message.data(), last_message.size() - 1)] = '\0';
  last_retry_after = error.retry_after() ? error.retry_after()->count() : -1;
  return static_cast<oncely_status>(error.code());
}

oncely_status fail_with_exception() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return fail(error);
  } catch (const std::bad_alloc&) {
    return fail(Error::fixed(ErrorCode::system, "out of memory"));
  } catch (const std::exception& failure) {
    return fail(Error::fixed(ErrorCode::system, failure.what()));
  } catch (...) {
    return fail(Error::fixed(ErrorCode::system, "a callback threw an exception"));
  }
}

void refuse_null(const char* name) {
  bad_argument(std::string(name) + " must not be NULL").raise();
}

void write_text(std::string_view text, char* buffer, std::size_t size, std::size_t needed) {
  given(buffer, "the buffer");
  if (size < needed) {
    bad_argument("the text needs a buffer of " + std::to_string(needed) + " bytes").raise();
  }
  buffer[text.copy(buffer, size - 1)] = '\0';
}

std::int64_t pick(const char* name, std::initializer_list<Figure> figures) {
  given(name, "name");
  for (const Figure& figure : figures) {
    if (figure.name == name) return figure.value;
  }
  bad_argument(in_quotes(name) + " is no figure; oncely.h lists them").raise();
}

}  // namespace oncely::capi

const char* oncely_status_name(int status) {
  return status == ONCELY_OK ? "ok" : to_string(static_cast<oncely::ErrorCode>(status));
}

const char* oncely_last_error() { return oncely::capi::last_message.data(); }

int64_t oncely_last_retry_after_ms() { return oncely::capi::last_retry_after; }

const char* oncely_version() { return oncely::version(); }
