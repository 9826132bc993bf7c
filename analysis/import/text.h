#pragma once

#include "analysis/import/inputs.h"

namespace shakedown {

/// All that decoded text holds: every reader gets a look, since people paste several tools' output together.
/// Nothing at all if it is in no format that we know.
Inputs import_text(const std::string& text, const std::string& source, const ImportHints& hints);

}  // namespace shakedown
