#pragma once

// These loops time both Oncely's UUIDs, ULIDs and KSUIDs and those of other libraries.

#include <benchmark/benchmark.h>

#include <array>
#include <cstddef>
#include <string>
#include <vector>

namespace oncely::bench {

/// Enough different inputs that no branch on their content is learnt, and few enough for the cache.
inline constexpr std::size_t samples = 512;

template <typename Make>
void time_making(benchmark::State& state, Make make) {
  for ([[maybe_unused]] auto _ : state) {
    auto id = make();
    benchmark::DoNotOptimize(&id);
    benchmark::ClobberMemory();
  }
  state.SetItemsProcessed(state.iterations());
}

/// Times `use` on inputs that come from `make`.
template <typename Make, typename Use>
void time_using(benchmark::State& state, Make make, Use use) {
  std::vector<decltype(make())> inputs(samples);
  for (auto& input : inputs) input = make();
  std::size_t i = 0;
  time_making(state, [&] { return use(inputs[i++ % samples]); });
}

/// `write(id, out)` writes at most 37 bytes.
template <typename Make, typename Write>
void time_formatting(benchmark::State& state, Make make, Write write) {
  alignas(64) std::array<char, 37> text{};
  time_using(state, make, [&](const auto& id) {
    write(id, text.data());
    return text.data();
  });
}

/// Times `write(ids, out)` on a batch from `make`. It writes 37 bytes for each ID.
template <typename Make, typename Write>
void time_formatting_batches(benchmark::State& state, Make make, Write write) {
  std::vector<decltype(make())> ids(samples);
  for (auto& id : ids) id = make();
  std::string text(37 * samples, ' ');
  while (state.KeepRunningBatch(samples)) {
    write(ids, text.data());
    benchmark::ClobberMemory();
  }
  state.SetItemsProcessed(state.iterations());
}

/// Times `read(texts, ids)` on a batch of texts from `make`.
template <typename Value, typename Make, typename Read>
void time_parsing_batches(benchmark::State& state, Make make, Read read) {
  std::vector<std::string> owners(samples);
  for (std::string& text : owners) text = make();
  const std::vector<std::string_view> texts(owners.begin(), owners.end());
  std::vector<Value> ids(samples);
  while (state.KeepRunningBatch(samples)) {
    read(texts, ids);
    benchmark::ClobberMemory();
  }
  state.SetItemsProcessed(state.iterations());
}

}  // namespace oncely::bench
