// Times Oncely's UUIDs, ULIDs, KSUIDs and masking. wide_peers.cpp times other libraries.

#include <oncely/ids.hpp>

#include "loops.hpp"

namespace oncely::bench {
namespace {

template <auto Mint>
void time_new(benchmark::State& state) {
  time_making(state, [] { return Mint(); });
}

template <typename T, auto Fill>
void time_fill(benchmark::State& state) {
  std::vector<T> ids(1024);
  while (state.KeepRunningBatch(std::ssize(ids))) {
    Fill(ids);
    benchmark::ClobberMemory();
  }
  state.SetItemsProcessed(state.iterations());
}

template <auto Mint>
void time_format(benchmark::State& state) {
  time_formatting(state, Mint, [](const auto& id, char* out) { id.to_chars(out); });
}

template <auto Mint>
void time_parse(benchmark::State& state) {
  time_using(
      state, [] { return Mint().to_string(); },
      [](const std::string& text) { return decltype(Mint())::parse(text).value(); });
}

void uuid_format_batch(benchmark::State& state) {
  time_formatting_batches(state, uuid4, [](const auto& ids, char* out) { format_uuids(ids, out); });
}

void uuid_parse_batch(benchmark::State& state) {
  time_parsing_batches<Uuid>(
      state, [] { return uuid4().to_string(); },
      [](const auto& texts, auto& ids) { detail::require_all(parse_uuids(texts, ids)); });
}

void mask(benchmark::State& state) {
  const Masker masker = Masker::parse(Masker::new_key()).value();
  std::uint64_t number = 0;
  time_making(state, [&] { return masker.mask(Id(++number)); });
}

void unmask(benchmark::State& state) {
  const Masker masker = Masker::parse(Masker::new_key()).value();
  std::uint64_t number = 0;
  time_using(
      state, [&] { return masker.mask(Id(++number)); },
      [&](const std::string& token) { return masker.unmask(token); });
}

BENCHMARK(time_new<uuid4>)->Name("uuid4_new")->UseRealTime();
BENCHMARK(time_new<uuid7>)->Name("uuid7_new")->UseRealTime()->Threads(1)->Threads(2);
BENCHMARK(time_fill<Uuid, fill_uuid4>)->Name("uuid4_fill")->UseRealTime();
BENCHMARK(time_fill<Uuid, fill_uuid7>)->Name("uuid7_fill")->UseRealTime();
BENCHMARK(time_format<uuid4>)->Name("uuid_format")->UseRealTime();
BENCHMARK(time_parse<uuid4>)->Name("uuid_parse")->UseRealTime();
BENCHMARK(uuid_format_batch)->UseRealTime();
BENCHMARK(uuid_parse_batch)->UseRealTime();
BENCHMARK(time_new<ulid>)->Name("ulid_new")->UseRealTime();
BENCHMARK(time_new<monotonic_ulid>)->Name("ulid_monotonic_new")->UseRealTime();
BENCHMARK(time_format<ulid>)->Name("ulid_format")->UseRealTime();
BENCHMARK(time_parse<ulid>)->Name("ulid_parse")->UseRealTime();
BENCHMARK(time_new<ksuid>)->Name("ksuid_new")->UseRealTime();
BENCHMARK(time_format<ksuid>)->Name("ksuid_format")->UseRealTime();
BENCHMARK(time_parse<ksuid>)->Name("ksuid_parse")->UseRealTime();
BENCHMARK(mask)->UseRealTime();
BENCHMARK(unmask)->UseRealTime();

}  // namespace
}  // namespace oncely::bench
