#include "lib/model/metric.h"

#include "lib/core/error.h"
#include "lib/core/units.h"

namespace shakedown {

constexpr std::array sense_names{"more", "less", "none", "coverage"};

Test::Test(std::string_view name) {
  if (const Test* known = find_test(name)) {
    *this = *known;
  } else {
    metric_ = std::make_shared<Metric>(Metric{.name = std::string(name),
                                              .unit = "GB/s",
                                              .sense = BetterDirection::more,
                                              .scope = Scope::collective,
                                              .role = Role::unnamed});
  }
}

Test::Test(Metric declared)
    : metric_(std::make_shared<Metric>(std::move(declared))), collective_(&traits_of_collective(name())) {
  std::string unit = "_" + lower(metric_->unit);
  std::erase_if(unit, [](char c) { return c == '/' || c == '%'; });
  if (!is_plain_name(name()) || !is_plain_name(unit)) {
    throw Error(
        "'{}' in '{}' is no metric: a name has small letters, digits and '_', "
        "and a unit letters, '/' and '%'",
        name().substr(0, 60), metric_->unit.substr(0, 60));
  }
}

const Test* find_test(std::string_view name, const Tests& declared) {
  static const std::map<std::string_view, const Test*> by_name = [] {
    std::map<std::string_view, const Test*> tests;
    for (const Test& test : built_in_tests()) tests[test.name()] = &test;
    return tests;
  }();
  if (const auto found = by_name.find(name); found != by_name.end()) return found->second;
  const auto found = std::ranges::find(declared, name, &Test::name);
  return found == declared.end() ? nullptr : &*found;
}

Strings names_of(const Tests& tests) {
  Strings names;
  for (const Test& test : tests) names.push_back(test.name());
  return names;
}

const Tests& tabled_tests() {
  static const Tests tests = [] {
    Tests all = built_in_tests();
    std::erase_if(all, [](const Test& test) { return !test.has_peers(); });
    return all;
  }();
  return tests;
}

// Only a check's own metrics are stored, and those have no role.
void to_json(Json& json, const Test& value) {
  const Metric& metric = *value;
  json = {{"name", metric.name},
          {"unit", metric.unit},
          {"sense", name_in(sense_names, metric.sense.value)},
          {"item", metric.item},
          {"optional", metric.optional},
          {"remedy", name_of(metric.remedy)},
          {"cause", metric.advice.cause},
          {"next_step", metric.advice.next_step}};
}

void from_json(const Json& json, Test& value) {
  value = Test(Metric{.name = json.at("name"),
                      .unit = json.at("unit"),
                      .sense = enum_named<BetterDirection>("sense", json.at("sense"), sense_names),
                      .advice = {json.at("cause"), json.at("next_step")},
                      .remedy = enum_named<Action>("action", json.at("remedy"), action_names),
                      .optional = json.at("optional"),
                      .item = json.at("item")});
}

double Test::unit_factor(std::string_view unit) const {
  if (const std::string& own = metric_->unit; own != "GB/s" && own != "us") {
    if (lower(unit) == lower(own)) return 1;
    if (own == "s" && has(Strings{"min", "h", "d"}, lower(unit)))
      return parse_duration(fmt::format("1{}", unit));
    throw Error("'{}' is not a unit for {}; {}", unit, name(),
                own.empty() ? tr("it has none") : tr("write {}", own));
  }
  // Case matters: a Gb is an eighth of a GB.
  constexpr double bits = 0.125;
  constexpr double mebi = 0.001048576;
  using Units = std::map<std::string, double, std::less<>>;
  static const Units rates{{"GB/s", 1},      {"GB/sec", 1},     {"GBps", 1},      {"Gb/s", bits},
                           {"Gb/sec", bits}, {"Gbps", bits},    {"Gbit/s", bits}, {"GiB/s", 1024 * mebi},
                           {"MiB/s", mebi},  {"MiB/sec", mebi}, {"MB/s", 0.001},  {"TB/s", 1000}};
  static const Units times{{"us", 1}, {"usec", 1}, {"µs", 1}, {"μs", 1}, {"ns", 0.001}, {"ms", 1000}};
  const bool timed = metric_->unit == "us";
  const auto& units = timed ? times : rates;
  const auto found = units.find(timed ? lower(unit) : std::string(unit));
  if (found != units.end()) return found->second;
  if (!timed && (lower(unit) == "gb/s" || lower(unit) == "gbps")) {
    throw Error("the unit '{}' could be bytes or bits; write GB/s or Gb/s", unit);
  }
  throw Error("'{}' is not a unit for {}; write {}", unit, name(),
              timed ? tr("us, ns or ms") : tr("GB/s, Gb/s, MB/s or MiB/s"));
}

}  // namespace shakedown
