#include "lib/model/mlxlink.h"

#include "lib/core/fields.h"

namespace shakedown {
namespace {

PartReading count_of(const Strings& faults) {
  return {.value = static_cast<double>(faults.size()), .note = join_some(faults, 2).english()};
}

}  // namespace

bool MlxlinkOutput::add(std::string_view line) {
  const Field found(line);
  if (found.key.size() > 60 || (!contains(line, " : ") && !trim(line).starts_with('"'))) return false;
  // In JSON, each lane's value has a line of its own.
  if (found.value == "{") lanes_of_ = found.key;
  if (found.value.empty() && found.key == "1") fields_[lanes_of_] = "1";
  fields_.try_emplace(std::string(found.key), found.value.substr(0, 200));
  return true;
}

std::string MlxlinkOutput::field(const std::string& key) const {
  return fields_.contains(key) ? fields_.at(key) : "";
}

Strings MlxlinkOutput::module_faults() const {
  Strings faults;
  for (const auto& [key, value] : fields_) {
    if (contains(key, " Fault") && contains(value, "1"))
      faults.push_back(stored_text("mlxlink says: {}", fmt::format("{} {}", key, value)));
  }
  return faults;
}

/// Of the two rates after correction, the one that is nearer its limit.
PartReading MlxlinkOutput::error_rate() const {
  // NDR's limits are from NVIDIA's bring-up procedure, and other links have that of their specification. More
  // is allowed where a link resends what it could not correct, which it calls PLR.
  const bool is_ndr = contains(field("Speed"), "NDR");
  const bool resends = contains(field("FEC"), "PLR") || (is_ndr && field("FEC").empty());
  const double effective_limit = resends ? 1e-11 : is_ndr ? 1e-14 : 1e-12;
  PartReading worst;
  for (const auto& [key, limit] :
       {std::pair{"Effective Physical BER", effective_limit}, {"Symbol BER", is_ndr ? 1e-14 : 1e-12}}) {
    const double rate = leading_number(field(key));
    if (!(rate >= 0) || rate / limit <= worst.value / worst.most) continue;
    // It writes 15E-255 for none.
    worst = {.value = rate < 1e-200 ? 0 : rate, .most = limit};
    if (worst.value > 0) worst.note = stored_text("mlxlink gives the {} as {}", std::string(key), field(key));
  }
  // NVIDIA asks for this long. It takes that to send the bits that show a rate under 1e-15 at 400G.
  constexpr int least_minutes = 125;
  const double minutes = leading_number(field("Time Since Last Clear [Min]"));
  if (!(worst.value <= worst.most) || minutes >= least_minutes) return worst;
  return {.note =
              stored_text("it is clean so far, but has counted for only {} of the {} minutes that this needs",
                          minutes >= 0 ? fmt::format("{:.0f}", std::floor(minutes)) : "?",
                          std::to_string(least_minutes))};
}

/// From fields such as "1.9,2.0,-9.8,2.0 [-10.41..6]", in which the module gives its own range.
PartReading MlxlinkOutput::power_faults() const {
  constexpr double margin_db = 1;
  // A link that is up does not use a lane that is dark.
  constexpr double dark_dbm = -30;
  Strings faults;
  bool has_ranges = false;
  for (const char* key : {"Rx Power Current [dBm]", "Tx Power Current [dBm]"}) {
    const std::string lanes = field(key);
    const double least = leading_number(after(lanes, "[", "]"));
    const double most = leading_number(after(lanes, "..", "]"));
    if (!(least < most)) continue;
    has_ranges = true;
    const auto is_amiss = [&](const std::string& lane) {
      const double power = leading_number(lane);
      return power > dark_dbm && (power < least + margin_db || power > most);
    };
    if (std::ranges::any_of(split(lanes.substr(0, lanes.find('[')), ","), is_amiss))
      faults.push_back(stored_text("mlxlink gives the {} as {}", std::string(key), lanes));
  }
  return has_ranges ? count_of(faults) : PartReading{};
}

std::map<std::string, PartReading> MlxlinkOutput::readings() const {
  Strings faults = module_faults();
  if (leading_number(field("Status Opcode")) > 0 && !contains(field("Recommendation"), "No issue"))
    faults.push_back(stored_text("mlxlink says: {}", field("Recommendation")));
  std::map<std::string, PartReading> all{
      {"link_error_rate", error_rate()},
      {"link_raw_error_rate", {.value = leading_number(field("Raw Physical BER"))}},
      {"module_faults", count_of(faults)},
      {"module_temperature", {.value = leading_number(field("Temperature [C]"))}},
      {"module_power_faults", power_faults()}};
  std::erase_if(all,
                [](const auto& entry) { return !(entry.second.value >= 0) && entry.second.note.empty(); });
  return all;
}

}  // namespace shakedown
