#include "protocol/grantor.hpp"

#include <gmock/gmock.h>

#include <string>

namespace oncely {
namespace {

std::string refusal_text(ErrorCode code) {
  return std::string(refusal_for(Error(code, "why")).refusal.value().error.message());
}

TEST(Grantor, RefusalSaysWhenItsAdviceIsForTheService) {
  using testing::HasSubstr;
  EXPECT_THAT(refusal_text(ErrorCode::system), HasSubstr("the service has failed"));
  EXPECT_THAT(refusal_text(ErrorCode::namespace_missing), HasSubstr("if it is created anew"));
  EXPECT_THAT(refusal_text(ErrorCode::namespace_mismatch), HasSubstr("restart the service"));
  EXPECT_EQ(refusal_text(ErrorCode::no_free_node), "why");
}

}  // namespace
}  // namespace oncely
