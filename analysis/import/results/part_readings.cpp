#include "analysis/import/results/part_readings.h"

namespace shakedown {

PartReadings stored_parts(const Json& data) {
  PartReadings parts = data.contains("parts") ? data.at("parts").get<PartReadings>() : PartReadings{};
  if (!data.contains("clean")) return parts;
  for (const std::string& name : split(data.at("clean").get<std::string>(), "\n")) parts.push_back({name, 0});
  return parts;
}

void take_part_reading(Group& group, const PartReading& reading) {
  if (!reading.part.empty()) group.endpoints = {reading.part};
  if (!reading.kind.empty()) group.figures.json.edit()["kind"] = reading.kind;
  if (std::isnan(reading.value)) return group.worsen(Health::not_run, Message::stored(reading.note));
  group.points = {{.value = reading.value}};
  if (!reading.note.empty()) group.note = Message::stored(reading.note);
  if (reading.most > 0)
    group.bound = OwnBound{reading.most, "", "published: the limit for this kind of link"};
}

PartReadings rises_between(const PartReadings& first, const PartReadings& last, const std::string& counter) {
  PartReadings rises;
  for (const PartReading& now : last) {
    const auto earlier = std::ranges::find(first, now.part, &PartReading::part);
    const double before = earlier == first.end() ? 0 : earlier->value;
    // A counter that fell was reset in between, and has all that came since.
    rises.push_back({now.part, now.value < before ? now.value : now.value - before,
                     stored_text("{} went from {} to {} during the run", counter,
                                 fmt::format("{:.0f}", before), fmt::format("{:.0f}", now.value))});
  }
  return rises;
}

}  // namespace shakedown
