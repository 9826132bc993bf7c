#pragma once

#include <map>

#include "lib/core/text.h"

namespace shakedown {

/// Renders messages by the gettext catalogues of configs/messages. They are compiled in, and need no locale.
class Language {
 public:
  /// "en" or "zh".
  explicit Language(const std::string& code);

  std::string operator()(const Message& message) const;
  [[nodiscard]] const std::string& code() const { return code_; }

 private:
  /// By id.
  using Catalogue = std::map<std::string, std::string, std::less<>>;

  [[nodiscard]] std::string recall(std::string_view stored, int depth) const;

  std::string code_;
  Catalogue sentences_;
  Catalogue stored_;
};

}  // namespace shakedown
