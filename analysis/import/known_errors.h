#pragma once

#include <optional>
#include <string_view>

#include "analysis/model/run.h"

// The errors of configs/errors/known.yaml, found in other tools' logs and in our own runs.

namespace shakedown {

const std::vector<KnownError>& known_errors();

/// The first entry that matches one line, with the host and the device if the line names them.
std::optional<ErrorSighting> recognise_error(std::string_view line);

/// Each error once for each host and device.
void add_sighting(std::vector<ErrorSighting>& sightings, ErrorSighting sighting);

/// Drops the echoes if there is a cause, and makes the hosts that the errors blame the group's culprits.
void name_culprits_of_errors(Group& group);
void drop_echoes(std::vector<ErrorSighting>& sightings);

}  // namespace shakedown
