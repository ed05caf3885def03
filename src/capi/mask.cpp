#include <oncely/mask.hpp>

#include "capi/boundary.hpp"

using namespace oncely;
using namespace oncely::capi;

struct oncely_masker {
  Masker masker;
};

static_assert(ONCELY_TOKEN_TEXT_SIZE == Masker::token_chars + 1);

oncely_status oncely_masker_parse(const char* keys, oncely_masker** masker) {
  return create(masker, [&] { return Masker::parse(given(keys, "keys")).value(); });
}

oncely_status oncely_masker_open(const char* path, oncely_masker** masker) {
  return create(masker, [&] { return Masker::open(given(path, "path")); });
}

void oncely_masker_free(oncely_masker* masker) { delete masker; }

oncely_status oncely_masker_new_key(char* key, size_t size) {
  return guarded([&] { write_text(Masker::new_key(), key, size, ONCELY_KEY_TEXT_SIZE); });
}

oncely_status oncely_masker_mask(const oncely_masker* masker, uint64_t id, char* token,
                                 size_t size) {
  return guarded([&] {
    write_text(given(masker, "masker")->masker.mask(Id(id)), token, size, ONCELY_TOKEN_TEXT_SIZE);
  });
}

oncely_status oncely_masker_unmask(const oncely_masker* masker, const char* token, uint64_t* id) {
  return guarded([&] {
    *given(id, "id") = given(masker, "masker")->masker.unmask(given(token, "token")).value();
  });
}
