#pragma once

namespace oncely {

/// Throws std::logic_error. It has a source file to itself, so that a test can replace it.
void invariant_broken(const char* condition, const char* file, int line);

}  // namespace oncely

/// States what must be true unless Oncely has a bug. The check stays on in every build. If it fails
/// in a keeper, the grant or block in question is never used, and the generator gets no other. Its
/// calls then fail with the code `system`, and the rest of the program goes on.
#define INVARIANT(...) \
  ((__VA_ARGS__) ? void() : ::oncely::invariant_broken(#__VA_ARGS__, __FILE_NAME__, __LINE__))
