#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <future>
#include <set>
#include <thread>

#include "kinds/catalogue.hpp"
#include "os/clocks.hpp"
#include "os/random_pool.hpp"
#include "text/strings.hpp"
#include "unit/support.hpp"
#include "wide/successor.hpp"

namespace oncely {
namespace {

template <typename T>
void expect_rising_across_threads(T (*mint)(), void (*fill)(std::span<T>)) {
  std::array<std::vector<T>, 4> minted;
  std::mutex mutex;
  std::vector<T> in_turn;  // in an order that the threads can observe
  {
    std::vector<std::jthread> threads;
    threads.reserve(minted.size());
    for (auto& ids : minted) {
      threads.emplace_back([&] {
        for (int round = 0; round < 100; ++round) {
          for (int i = 0; i < 60; ++i) ids.push_back(mint());
          ids.resize(ids.size() + 40);
          fill(std::span(ids).last(40));
          if (round % 25 == 0) reseed();
          const std::lock_guard lock(mutex);
          in_turn.push_back(mint());
        }
      });
    }
  }
  EXPECT_TRUE(rising(in_turn));
  for (const auto& ids : minted) {
    EXPECT_TRUE(rising(ids));
    in_turn.insert(in_turn.end(), ids.begin(), ids.end());
  }
  std::sort(in_turn.begin(), in_turn.end());
  EXPECT_TRUE(rising(in_turn));
}

TEST(WideMint, TheOrderedKindsStrictlyRiseAcrossThreads) {
  expect_rising_across_threads(uuid7, fill_uuid7);
  expect_rising_across_threads(uuid7_precise, fill_uuid7_precise);
  expect_rising_across_threads(monotonic_ulid, fill_monotonic_ulid);
}

/// The time and the counter, which alone must keep racing threads apart.
std::uint64_t ordered_part(const Uuid& id) {
  const std::uint64_t high = wide::load(id.bytes().data());
  return (high >> 16U << 12U | (high & 0xfffU)) << 8U | (wide::load(&id.bytes()[8]) >> 54U & 0xffU);
}

TEST(Uuid7, RacingThreadsNeverShareACounterValue) {
  // Until the threads have often run at the same moment, which a busy machine seldom lets them.
  const auto deadline = std::chrono::steady_clock::now() + 3s;
  for (int turns = 0; turns < 20'000 && std::chrono::steady_clock::now() < deadline;) {
    std::atomic<int> ready{0};
    const auto race = [&ready] {
      std::vector<Uuid> ids(20'000);
      for (++ready; ready < 2;) {
      }
      for (Uuid& id : ids) id = uuid7();
      std::vector<std::uint64_t> words(ids.size());
      std::transform(ids.begin(), ids.end(), words.begin(), ordered_part);
      return words;
    };
    auto other = std::async(std::launch::async, race);
    const auto ours = race();
    const auto theirs = other.get();
    std::vector<std::uint64_t> words;
    std::merge(ours.begin(), ours.end(), theirs.begin(), theirs.end(), std::back_inserter(words));
    ASSERT_TRUE(rising(words));
    for (std::size_t i = 1; i < ours.size(); ++i) turns += ours[i] - ours[i - 1] > 1 ? 1 : 0;
  }
}

TEST(Uuid7, AtFullSpeedItsTimeStaysOnTheClock) {
  for (const auto& kind : {std::pair(&fill_uuid7, 150), {&fill_uuid7_precise, 10}}) {
    const auto race = [&fill = kind.first, rounds = kind.second] {
      std::vector<Uuid> ids(10'000);
      for (int round = 0; round < rounds; ++round) {
        const WallTime before = os::wall_now();
        fill(ids);
        ASSERT_LE(ids.back().time(), os::wall_now());
        ASSERT_GE(ids.front().time(), before - 1ms);
      }
    };
    const std::jthread other(race);
    race();
  }
}

TEST(Uuid7, EachMillisecondsCounterStartsAtRandom) {
  std::set<std::uint64_t> seeds;
  for (int i = 0; i < 30; ++i) {
    std::this_thread::sleep_for(2ms);
    seeds.insert(ordered_part(uuid7()) & 0xfffffU);
  }
  EXPECT_GT(seeds.size(), 25U);
  EXPECT_LT(*seeds.rbegin(), 1U << 19U);
}

TEST(Uuid7, ThePreciseFormHoldsTheFractionOfItsMillisecond) {
  std::this_thread::sleep_for(2ms);
  const auto before = os::read_clock(CLOCK_REALTIME);
  const Uuid id = uuid7_precise();
  const auto after = os::read_clock(CLOCK_REALTIME);
  const auto steps = static_cast<std::int64_t>(wide::load(id.bytes().data()) & 0xfffU);
  const auto time =
      id.time()->time_since_epoch() + std::chrono::nanoseconds(steps * 1'000'000 / 4096);
  EXPECT_TRUE(before - 246ns <= time && time <= after);
}

TEST(MonotonicUlid, AddsOneWithinAMillisecondAndFailsOnOverflow) {
  const auto after = [](const char* text) { return wide::successor(Ulid::parse(text).value()); };
  EXPECT_EQ(after("01BX5ZZKBKACTAV9WEVGEMMVRZ")->to_string(), "01BX5ZZKBKACTAV9WEVGEMMVS0");
  EXPECT_EQ(after("01BX5ZZKBK000FZZZZZZZZZZZZ")->to_string(), "01BX5ZZKBK000G000000000000");
  EXPECT_TRUE(fails(after("01BX5ZZKBKZZZZZZZZZZZZZZZZ"), ErrorCode::exhausted, "overflow"));
  std::vector<Ulid> ids(1000);
  fill_monotonic_ulid(ids);
  for (std::size_t i = 1; i < ids.size(); ++i) {
    EXPECT_EQ(ids[i] == wide::successor(ids[i - 1]).value(), ids[i].time() == ids[i - 1].time());
  }
}

TEST(WideMint, BackfillsTakeEveryTimeThatFitsAndNoOther) {
  const WallTime last((1ms * (std::int64_t{1} << 48)) - 1ms);
  for (const WallTime time : {WallTime(), last}) {
    EXPECT_EQ(uuid7_at(time).time(), time);
    EXPECT_EQ(ulid_at(time).time(), time);
  }
  for (const WallTime time : {WallTime(-1ms), last + 1ms}) {
    EXPECT_TRUE(fails(try_uuid7_at(time), ErrorCode::invalid_argument, "1970"));
    EXPECT_TRUE(fails(try_ulid_at(time), ErrorCode::invalid_argument, "1970"));
  }
  EXPECT_EQ(ksuid_at(WallTime(5'694'967'295'999ms)).time(), WallTime(5'694'967'295s));
  EXPECT_THROW((void)ksuid_at(WallTime(5'694'967'296s)), InputError);
  std::array<Ksuid, 2> ids;
  EXPECT_THROW(fill_ksuid_at(ids, WallTime(1'399'999'999'999ms)), InputError);
}

/// Each bit that `random` marks is set half the time, and differs from the last ID's half the time.
template <typename Mint>
void expect_balanced(Mint mint, std::string_view random) {
  constexpr int samples = 4000;
  auto last = mint().bytes();
  auto marked = last;
  ASSERT_TRUE(read_hex(random, marked));
  std::vector<std::array<int, 2>> counts(8 * last.size());
  for (int i = 0; i < samples; ++i) {
    const auto bytes = mint().bytes();
    for (std::size_t bit = 0; bit < counts.size(); ++bit) {
      counts[bit][0] += bytes[bit / 8] >> bit % 8 & 1;
      counts[bit][1] += (bytes[bit / 8] ^ last[bit / 8]) >> bit % 8 & 1;
    }
    last = bytes;
  }
  const double seven_sigma = 3.5 * std::sqrt(samples);
  for (std::size_t bit = 0; bit < counts.size(); ++bit) {
    if ((marked[bit / 8] >> bit % 8 & 1) == 0) continue;
    for (const int count : counts[bit])
      EXPECT_NEAR(count, samples / 2.0, seven_sigma) << random << bit;
  }
}

TEST(WideMint, TheRandomFieldsAreBalancedAndFresh) {
  expect_balanced(uuid4, "ffffffffffff0fff3fffffffffffffff");
  expect_balanced(uuid7, "0000000000000000003fffffffffffff");
  expect_balanced(uuid7_precise, "00000000000000003fffffffffffffff");
  expect_balanced([] { return uuid7_at(WallTime()); }, "0000000000000fff3fffffffffffffff");
  expect_balanced(ulid, "000000000000ffffffffffffffffffff");
  expect_balanced(ksuid, "00000000ffffffffffffffffffffffffffffffff");
}

std::vector<Kind> wide_kinds() {
  std::vector<Kind> wide(kinds().begin(), kinds().end());
  std::erase_if(wide, [](const Kind& kind) { return kind.needs != Kind::Needs::nothing; });
  return wide;
}

/// The random end of a few IDs of every kind, so that a change of time hides no repeat.
std::string tails() {
  std::string text;
  for (const Kind& kind : wide_kinds()) {
    kind.mint(3, {}, [&](std::string_view id) { text.append(id.substr(id.size() - 12)) += ' '; });
  }
  return text;
}

void expect_distinct(const std::string& text, std::size_t processes) {
  const auto words = split(trim(text), ' ');
  EXPECT_EQ(std::set(words.begin(), words.end()).size(), processes * 3 * wide_kinds().size());
}

TEST(WideFork, NoKindRepeatsInAChildOrAGrandchild) {
  std::string all = tails();
  all += in_child([] {
    std::string own = tails();
    own += in_child(tails);
    return own + tails();
  });
  all += in_child(tails);
  expect_distinct(all + tails(), 6);
}

TEST(WideFork, AForkThatSkipsTheHandlersRepeatsNothingEither) {
  void* page = mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  const std::string before = tails();
  const pid_t child = _Fork();
  if (child == 0) _exit(tails().copy(static_cast<char*>(page), 4095) > 0 ? 0 : 1);
  const std::string after = tails();
  waitpid(child, nullptr, 0);
  expect_distinct(before + after + static_cast<char*>(page), 3);
  munmap(page, 4096);
}

TEST(WideFork, AChildGoesOnInOrderInALaterMillisecond) {
  for (int i = 0; i < 10; ++i) {
    const Uuid last_uuid = uuid7();
    const Ulid last_ulid = monotonic_ulid();
    in_child([&] {
      EXPECT_GT(uuid7().time(), last_uuid.time());
      EXPECT_GT(monotonic_ulid().time(), last_ulid.time());
      return "";
    });
  }
}

TEST(WideFork, AForkWhileAnotherThreadMintsLeavesNoLockHeld) {
  std::promise<void> started;
  const std::jthread busy([&](const std::stop_token& stop) {
    (void)monotonic_ulid();
    started.set_value();
    while (!stop.stop_requested()) (void)monotonic_ulid();
  });
  started.get_future().wait();
  for (int i = 0; i < 30; ++i) expect_distinct(in_child(tails), 1);
}

TEST(Reseed, TheOrderedKindsOpenALaterMillisecondWithoutRunningAhead) {
  for (int i = 0; i < 20; ++i) {
    const Uuid last_uuid = uuid7();
    reseed();
    EXPECT_GT(uuid7().time(), last_uuid.time());
    const Ulid last_ulid = monotonic_ulid();
    reseed();
    EXPECT_GT(monotonic_ulid().time(), last_ulid.time());
  }
  const WallTime latest = std::max(*uuid7().time(), monotonic_ulid().time());
  EXPECT_LE(latest, os::wall_now());
}

/// From now on, the kernel fails this system call in this thread.
void deny(std::uint32_t call) {
  std::array<sock_filter, 4> steps{{
      {BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
      {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, call},
      {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | ENOSYS},
      {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW},
  }};
  const sock_fprog program{steps.size(), steps.data()};
  ASSERT_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
  ASSERT_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
}

#if !ONCELY_PORTABLE_OS
TEST(Entropy, WithoutGetrandomItComesFromTheDevice) {
  const auto without_getrandom = [] {
    deny(SYS_getrandom);
    return tails();
  };
  expect_distinct(in_child(without_getrandom) + in_child(without_getrandom), 2);
}
#endif

TEST(Entropy, WithNoSourceEveryGeneratorFails) {
  in_child([] {
    deny(SYS_getrandom);
    deny(SYS_openat);
    const auto failed = [](const auto& result) {
      return fails(result, ErrorCode::entropy_failed, "getrandom");
    };
    for (const auto mint : {try_uuid4, try_uuid7, try_uuid7_precise}) EXPECT_TRUE(failed(mint()));
    for (const auto mint : {try_ulid, try_monotonic_ulid}) EXPECT_TRUE(failed(mint()));
    EXPECT_TRUE(failed(try_ksuid()));
    for (const Kind& kind : wide_kinds()) {
      EXPECT_THROW(kind.mint(1, {}, [](std::string_view id) { ADD_FAILURE() << id; }), Error);
    }
    EXPECT_THROW((void)Masker::new_key(), Error);
    return "";
  });
}

TEST(Reseed, DiscardsTheBufferOfAnotherThread) {
  std::promise<void> buffered;
  std::promise<void> reseeded;
  const std::jthread other([&] {
    std::array<std::uint64_t, 2> words{};
    EXPECT_TRUE(os::draw(words, WallTime(1ms)));
    deny(SYS_getrandom);
    deny(SYS_openat);
    EXPECT_TRUE(os::draw(words, WallTime(1ms)));
    buffered.set_value();
    reseeded.get_future().wait();
    EXPECT_FALSE(os::draw(words, WallTime(1ms)));
  });
  buffered.get_future().wait();
  reseed();
  reseeded.set_value();
}

// So a snapshot that wakes in another millisecond has nothing that its twin has too.
TEST(Entropy, NoKindUsesBitsFromAnEarlierMillisecond) {
  std::jthread([] {
    static_cast<void>(tails());
    std::vector<Uuid> many(5000);
    EXPECT_EQ(try_fill_uuid4(many).count, many.size());
    deny(SYS_getrandom);
    deny(SYS_openat);
    std::this_thread::sleep_for(2ms);
    EXPECT_TRUE(fails(try_uuid4(), ErrorCode::entropy_failed));
    for (const Kind& kind : wide_kinds()) {
      EXPECT_THROW(kind.mint(1, {}, [](std::string_view id) { ADD_FAILURE() << id; }), Error);
    }
  }).join();
}

TEST(WideMint, WorksInADestructorThatRunsAfterTheThreadsBufferIsGone) {
  struct Late {
    std::string* into;
    ~Late() { *into += tails(); }
  };
  std::string all;
  std::jthread([&] {
    thread_local const Late late{&all};
    all = tails();
  }).join();
  expect_distinct(all, 2);
}

}  // namespace
}  // namespace oncely
