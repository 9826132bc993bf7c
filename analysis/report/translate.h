#pragma once

#include <set>

#include "analysis/report/document.h"

namespace shakedown {

/// Puts a finished document into another language, by the catalogue in configs/report. Many sentences were
/// written when the results were, so they are recognised by their wording. What the catalogue lacks stays in
/// English, and `names`, such as the hosts', stay as they are.
void translate(Document& document, const std::string& language, const std::set<std::string>& names);

}  // namespace shakedown
