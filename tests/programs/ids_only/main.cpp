// Uses oncely::ids alone: before main, in it, and after OpenSSL has shut down, while another thread
// is still minting.

#include <oncely/ids.hpp>

#include <cstdio>
#include <thread>

namespace {

void print_ids() {
  for (int i = 0; i < 2000; ++i) {
    std::puts(oncely::uuid7().to_string().c_str());
    std::puts(oncely::monotonic_ulid().to_string().c_str());
    std::puts(oncely::ksuid().to_string().c_str());
  }
}

struct AroundMain {
  ~AroundMain() { print_ids(); }
} const after;
const bool before = (print_ids(), true);

}  // namespace

int main() {
  std::thread([] {
    for (;;) (void)oncely::uuid4();
  }).detach();
  print_ids();
  const oncely::Layout twitter = oncely::Layout::parse("twitter").value();
  const oncely::Id tweet = twitter.compose(twitter.epoch(), 5, 6);
  if (twitter.decompose(tweet).node() != 5 || twitter.name() != "twitter") return 1;
  const auto masker = oncely::Masker::parse(oncely::Masker::new_key()).value();
  return before && masker.unmask(masker.mask(oncely::Id(7))) == oncely::Id(7) ? 0 : 1;
}
