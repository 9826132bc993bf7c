#pragma once

// Takes values out of the lines that other programs print.

#include "lib/core/text.h"

namespace shakedown {

/// A line "key : value", without blanks, and without the quotes and the comma of JSON.
struct Field {
  explicit Field(std::string_view line);

  std::string_view key;
  std::string_view value;
};

/// The number that a text begins with, as in "16x" or "700.00 W"; unknown if there is none.
double leading_number(std::string_view text);
/// What follows `start` in the text, up to the first of the characters `ends`; empty if `start` is not there.
std::string_view after(std::string_view text, std::string_view start, std::string_view ends = " ,)");

std::string without_colour(std::string_view line);

}  // namespace shakedown
