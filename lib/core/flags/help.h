#pragma once

#include "lib/core/flags/options.h"

namespace shakedown {

/// The text of --help, within 100 columns.
std::string help_text(const std::string& program, const Introduction& introduction, const Options& options);

/// The same as a manual page, in troff.
std::string man_page(const std::string& program, const Introduction& introduction, const Options& options);

}  // namespace shakedown
