#include "diagnostics/invariant.hpp"

#include <stdexcept>
#include <string>

void oncely::invariant_broken(const char* condition, const char* file, int line) {
  throw std::logic_error("Oncely has a bug, and stopped before it could repeat an ID: " +
                         std::string(condition) + " is false at " + file + ':' +
                         std::to_string(line) + "; report this, and restart the program");
}
