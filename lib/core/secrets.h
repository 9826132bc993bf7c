#pragma once

// Results and bundles go to vendors, and a secret can have any name. So the value of a variable or a flag is
// recorded only if it looks like a setting.

#include "lib/core/text.h"

namespace shakedown {

/// What is recorded in place of any other value.
inline constexpr std::string_view hidden_value = "(hidden)";

/// `value`, if it is a small number, a word such as "on", or the text of a kind of setting that takes text.
std::string recordable_value(std::string_view name, std::string_view value);
Environment recordable_variables(Environment variables);

struct RecordableFlags {
  Strings words;
  /// The values that were taken out of them.
  Strings hidden;
};
/// The same for a launcher's flags, such as "-x HF_TOKEN=..." or "--export=ALL,HF_TOKEN=...".
RecordableFlags recordable_flags(const Strings& words);

}  // namespace shakedown
