#include "os/aes.hpp"

#include <openssl/crypto.h>
#include <openssl/evp.h>

#include <atomic>
#include <cstdlib>
#include <memory>
#include <thread>

#include "os/fork.hpp"

namespace oncely::os {
namespace {

// OpenSSL frees its state in an atexit handler, while other threads and later destructors may still
// want IDs. Our handler is registered later, so it runs first and stops further calls to OpenSSL.
constinit std::atomic<bool> exit_handler_registered{false};
constinit std::atomic<bool> exiting{false};
constinit std::atomic<int> threads_inside{0};  // always 0 at a fork, thanks to DelayFork

void shut_door() {
  exiting = true;
  for (int waited = 0; threads_inside > 0 && waited < 2000; ++waited) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

bool openssl_usable() noexcept {
  if (exiting || OPENSSL_init_crypto(OPENSSL_INIT_LOAD_CONFIG, nullptr) != 1) return false;
  return exit_handler_registered.exchange(true) || std::atexit(shut_door) == 0;
}

bool run_cipher(Aes operation, const AesKey& key, std::span<std::uint8_t> bytes) noexcept {
  const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> context(
      EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free);
  const bool stream = operation == Aes::add_keystream;
  const std::array<std::uint8_t, 16> counter{};
  const int size = static_cast<int>(bytes.size());
  int written = 0;
  return context != nullptr &&
         EVP_CipherInit_ex(context.get(), stream ? EVP_aes_256_ctr() : EVP_aes_256_ecb(), nullptr,
                           key.data(), stream ? counter.data() : nullptr,
                           operation == Aes::decrypt_block ? 0 : 1) == 1 &&
         (stream || EVP_CIPHER_CTX_set_padding(context.get(), 0) == 1) &&
         EVP_CipherUpdate(context.get(), bytes.data(), &written, bytes.data(), size) == 1 &&
         written == size;
}

}  // namespace

bool apply_aes(Aes operation, const AesKey& key, std::span<std::uint8_t> bytes) noexcept {
  const DelayFork delay;  // looking up a cipher takes OpenSSL's locks
  ++threads_inside;
  const bool done = openssl_usable() && run_cipher(operation, key, bytes);
  --threads_inside;
  return done;
}

}  // namespace oncely::os
