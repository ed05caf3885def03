// Times Boost.UUID and libuuid, with the same loops and compiler flags as wide.cpp.

#include <oncely/uuid.hpp>

#include "loops.hpp"

#ifdef ONCELY_BOOST_UUID
#include <boost/uuid/random_generator.hpp>
#include <boost/uuid/time_generator_v7.hpp>
#include <boost/uuid/uuid_io.hpp>
#include <boost/version.hpp>
static_assert(BOOST_VERSION >= 109100, "ONCELY_BOOST_UUID_INCLUDE must hold Boost 1.91 or later");
#endif
#ifdef ONCELY_LIBUUID
#include <uuid/uuid.h>
#endif

namespace oncely::bench {
namespace {

[[maybe_unused]] std::string any_text() { return uuid4().to_string(); }

#ifdef ONCELY_BOOST_UUID

void boost_uuid4_new(benchmark::State& state) {
  boost::uuids::random_generator generator;
  time_making(state, [&] { return generator(); });
}

void boost_uuid7_new(benchmark::State& state) {
  boost::uuids::time_generator_v7 generator;
  time_making(state, [&] { return generator(); });
}

void boost_uuid_format(benchmark::State& state) {
  boost::uuids::random_generator generator;
  time_formatting(
      state, [&] { return generator(); },
      [](const boost::uuids::uuid& id, char* out) { to_chars(id, out); });
}

void boost_uuid_parse(benchmark::State& state) {
  time_using(state, any_text, [](const std::string& text) {
    boost::uuids::uuid id;
    if (!from_chars(text.data(), text.data() + text.size(), id)) std::abort();
    return id;
  });
}

// Boost has no calls for a batch, so its calls for one UUID are inlined into a loop.

void boost_uuid_format_batch(benchmark::State& state) {
  boost::uuids::random_generator generator;
  time_formatting_batches(
      state, [&] { return generator(); },
      [](const auto& ids, char* out) {
        for (const boost::uuids::uuid& id : ids) {
          out = to_chars(id, out);
          *out++ = '\n';
        }
      });
}

void boost_uuid_parse_batch(benchmark::State& state) {
  time_parsing_batches<boost::uuids::uuid>(state, any_text, [](const auto& texts, auto& ids) {
    boost::uuids::uuid* id = ids.data();
    for (const std::string_view text : texts) {
      if (!from_chars(text.data(), text.data() + text.size(), *id++)) std::abort();
    }
  });
}

BENCHMARK(boost_uuid_format_batch)->UseRealTime();
BENCHMARK(boost_uuid_parse_batch)->UseRealTime();
BENCHMARK(boost_uuid4_new)->UseRealTime();
BENCHMARK(boost_uuid7_new)->UseRealTime();
BENCHMARK(boost_uuid_format)->UseRealTime();
BENCHMARK(boost_uuid_parse)->UseRealTime();

#endif
#ifdef ONCELY_LIBUUID

Uuid::Bytes libuuid_random() {
  Uuid::Bytes id{};
  uuid_generate_random(id.data());
  return id;
}

void libuuid_uuid4_new(benchmark::State& state) { time_making(state, libuuid_random); }

void libuuid_uuid_format(benchmark::State& state) {
  time_formatting(state, libuuid_random,
                  [](const Uuid::Bytes& id, char* out) { uuid_unparse_lower(id.data(), out); });
}

void libuuid_uuid_parse(benchmark::State& state) {
  time_using(state, any_text, [](const std::string& text) {
    Uuid::Bytes id{};
    if (uuid_parse(text.c_str(), id.data()) != 0) std::abort();
    return id;
  });
}

BENCHMARK(libuuid_uuid4_new)->UseRealTime();
BENCHMARK(libuuid_uuid_format)->UseRealTime();
BENCHMARK(libuuid_uuid_parse)->UseRealTime();

#endif

}  // namespace
}  // namespace oncely::bench
