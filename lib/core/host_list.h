#pragma once

#include "lib/core/text.h"

// Lists of hosts in Slurm's form: "gpu[01-03,07],login".

namespace shakedown {

inline constexpr std::size_t max_listed_hosts = 100'000;

std::string host_list(Strings hosts);

/// The same for a sentence: a list that is still long after folding ends in "and 12 more".
Message short_host_list(Strings hosts);

/// The pieces between any of `separators`, except those inside a range's brackets.
Strings split_outside_ranges(std::string_view text, std::string_view separators);

/// The hosts between commas, semicolons or blanks. Throws at a broken range, or past `max_listed_hosts`.
Strings expand_hosts(std::string_view list);

}  // namespace shakedown
