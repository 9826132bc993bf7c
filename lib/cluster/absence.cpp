#include "lib/cluster/absence.h"

#include "lib/core/text.h"

namespace shakedown {

constexpr std::array cause_names{"no_answer", "not_reached",  "login", "programs",
                                 "gpus",      "driver_hangs", "pod"};

void to_json(Json& json, const Absence& value) {
  json = {{"host", value.host}, {"cause", name_in(cause_names, value.cause)}, {"words", value.words}};
}

void from_json(const Json& json, Absence& value) {
  value = {json.at("host"), enum_named<Absence::Cause>("cause", json.at("cause"), cause_names),
           json.at("words")};
}

}  // namespace shakedown
