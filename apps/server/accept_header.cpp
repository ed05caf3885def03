#include "server/accept_header.hpp"

#include <algorithm>

#include "server/http_syntax.hpp"

namespace oncely::server {
namespace {

constexpr int full_weight = 1000;

/// Reads a q-value. Java sends ".2", which the grammar forbids. Other text counts as 1.
int thousandths_in(std::string_view text) {
  if (text == "0") return 0;
  if (text.starts_with('0')) text.remove_prefix(1);
  if (!text.starts_with('.') || text.find_first_not_of("0123456789", 1) != std::string_view::npos) {
    return full_weight;
  }
  int value = 0;
  for (std::size_t i = 1; i <= 3; ++i) value = value * 10 + (i < text.size() ? text[i] - '0' : 0);
  return value;
}

/// A client lists application/problem+json for errors, so that says nothing about IDs.
bool is_relative_of_json(std::string_view range) {
  constexpr std::string_view json = "json";
  return range.size() > json.size() && same_word(range.substr(range.size() - json.size()), json) &&
         !same_word(range, "application/problem+json");
}

}  // namespace

void AcceptHeader::add(std::string_view value) {
  while (!value.empty()) add_item(take_item(value, ','));
  prefers_text_ = rank(text_.deciding()) > rank(json_.deciding());
}

void AcceptHeader::add_item(std::string_view item) {
  const std::string_view range = take_item(item, ';');
  Match match{Fit::exact, full_weight, items_++};
  bool other_parameter = false;
  while (!item.empty()) {
    std::string_view parameter = take_item(item, ';');
    const std::string_view name = take_item(parameter, '=');
    const std::string_view value = take_item(parameter, ';');
    if (same_word(name, "q")) {
      match.thousandths = thousandths_in(value);
    } else if (same_word(name, "charset") &&
               (same_word(value, "utf-8") || same_word(value, "\"utf-8\""))) {
      match.fit = Fit::exact_with_charset;
    } else if (!name.empty()) {
      other_parameter = true;
    }
  }
  if (range == "*/*") {
    match.fit = Fit::any_type;
    json_.add(match, false);
    text_.add(match, false);
  } else if (same_word(range, "text/plain")) {
    text_.add(match, other_parameter);
  } else if (same_word(range, "application/json")) {
    json_.add(match, other_parameter);
  } else if (is_relative_of_json(range)) {
    json_.add(match, true);
  } else {
    match.fit = Fit::any_subtype;
    if (same_word(range, "text/*")) text_.add(match, false);
    if (same_word(range, "application/*")) json_.add(match, false);
  }
}

void AcceptHeader::Matches::add(const Match& match, bool is_relative) {
  if (is_relative) {
    if (match.thousandths > relative.thousandths) relative = match;
  } else if (match.fit > closest.fit ||
             (match.fit == closest.fit && match.thousandths > closest.thousandths)) {
    closest = match;
  }
}

AcceptHeader::Match AcceptHeader::Matches::deciding() const {
  const bool relative_decides = closest.fit < Fit::exact && relative.fit != Fit::none &&
                                relative.thousandths >= closest.thousandths;
  return relative_decides ? relative : closest;
}

/// A type that is refused with q=0 ranks below one that is not mentioned.
int AcceptHeader::rank(const Match& match) {
  if (match.fit == Fit::none) return 0;
  if (match.thousandths == 0) return -1;
  return match.thousandths * 4 + static_cast<int>(std::min(match.fit, Fit::exact));
}

bool AcceptHeader::puts_json_first() const {
  const Match json = json_.deciding();
  const Match text = text_.deciding();
  if (rank(json) != rank(text)) return rank(json) > rank(text);
  return json.thousandths > 0 && json.position < text.position;
}

void AcceptCache::add(AcceptHeader& header, std::string_view value) {
  if (!header.empty()) return header.add(value);
  if (value != value_) {
    value_ = value;
    parsed_ = {};
    parsed_.add(value);
  }
  header = parsed_;
}

}  // namespace oncely::server
