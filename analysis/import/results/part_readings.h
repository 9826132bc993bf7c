#pragma once

#include "analysis/model/run.h"
#include "lib/model/part_reading.h"

namespace shakedown {

/// What `CheckJob::put_parts` recorded for a series.
PartReadings stored_parts(const Json& data);

/// Gives a group the figure, the note and the bound of a reading.
void take_part_reading(Group& group, const PartReading& reading);

/// How far each part's counter rose. A part that a reading leaves out stood at 0.
PartReadings rises_between(const PartReadings& first, const PartReadings& last, const std::string& counter);

}  // namespace shakedown
