#include "lib/core/built_in.h"
#include "lib/core/error.h"
#include "lib/core/options.h"
#include "lib/model/collective.h"
#include "lib/model/profile/profile_file.h"

namespace shakedown {
namespace {

using Text = const std::string&;

Option key(std::string name, std::function<void(Text)> set) {
  return {std::move(name), "", "", std::move(set)};
}

/// "2%" or "0.02". A bare 2 is refused, since it could mean either.
double parse_fraction(Text text) {
  const bool percent = text.ends_with('%');
  const double value =
      to_number(percent ? text.substr(0, text.size() - 1) : text).value_or(-1) / (percent ? 100 : 1);
  if (value >= 0 && (percent ? value <= 1 : value < 1)) return value;
  throw Error("'{}' is not a share such as 2% or 0.02", text);
}

Strings parse_tests(Text text) {
  Strings tests;
  for (Text item : split(text, ",")) {
    const std::string name = has(known_tests(), lower(item)) ? lower(item) : canonical_test_name(item);
    if (!has(known_tests(), name)) throw Error("{}", unknown_name_message("test", item, known_tests()));
    add_once(tests, name);
  }
  return tests;
}

Strings parse_items(Text text) {
  Strings items = split(lower(text), ",");
  for (Text item : items) one_of("item", item, node_items());
  return items;
}

Options selector_keys(Selector& selector) {
  return {key("test", [&](Text text) { selector.tests = parse_tests(text); }),
          key("nodes", [&](Text text) { selector.nodes = CountSet::parse(text); }),
          key("gpus_per_node", [&](Text text) { selector.gpus_per_node = CountSet::parse(text); }),
          key("program", [&](Text text) {
            selector.program =
                one_of("program", text, {"nccl_matrix", "rdma_matrix", "node_check", "train_scaling"});
          })};
}

void check_selector(const Setting& setting, const Selector& selector) {
  if (selector.tests.empty()) setting.reject("'test' is missing");
  const bool shaped = !selector.nodes.ranges.empty() || !selector.gpus_per_node.ranges.empty();
  for (Text test : selector.tests) {
    if (shaped && is_rdma_test(test)) setting.reject("an RDMA test has no 'nodes' or 'gpus_per_node'");
    if (shaped && !is_collective(test) && test != "parallel") {
      setting.reject(test + " has no 'nodes' or 'gpus_per_node'");
    }
  }
}

/// Whether the bound is of the kind that suits each test.
void check_bound(const Setting& setting, const Limit& limit) {
  for (Text test : limit.selector.tests) {
    const TestKind& kind = kind_of(test);
    if (less_is_better(test) != (limit.kind == Limit::Kind::at_most) ||
        (limit.kind == Limit::Kind::share_of_ceiling && kind.family != Family::collective &&
         kind.family != Family::rdma)) {
      setting.reject(fmt::format("{} is {}, so its limit is a '{}'", test,
                                 kind.unit.empty() ? "a count" : "in " + kind.unit,
                                 less_is_better(test) ? "max" : "min"));
    }
    if (kind.unit != unit_of_test(limit.selector.tests[0])) {
      setting.reject("the tests of a limit must share a unit");
    }
    if (limit.value == 0 && (kind.unit == "us" || limit.kind != Limit::Kind::at_most)) {
      setting.reject(kind.unit == "us" ? "this limit could never be met"
                                       : "this limit could never be missed");
    }
  }
  if (limit.tolerance >= 1) setting.reject("this limit could never be missed");
}

void check_pairs(const Setting& setting, const Limit& limit) {
  if (!limit.all_pairs) return;
  for (Text test : limit.selector.tests) {
    if (!is_rdma_test(test) &&
        !((is_collective(test) || test == "parallel") && limit.selector.nodes.includes(2))) {
      setting.reject("'pairs: all' is for an RDMA test, or for a collective on 2 nodes");
    }
  }
}

Limit read_limit(const Setting& setting) {
  Limit limit;
  int bounds = 0;
  const auto bound = [&](Limit::Kind kind, double value) {
    limit.kind = kind;
    limit.value = value;
    ++bounds;
  };
  Options keys = selector_keys(limit.selector);
  keys.insert(
      keys.end(),
      {key("min", [&](Text text) { bound(Limit::Kind::at_least, parse_positive(text)); }),
       key("max",
           [&](Text text) { bound(Limit::Kind::at_most, to_number(text) == 0 ? 0 : parse_positive(text)); }),
       key("share_of_ceiling",
           [&](Text text) { bound(Limit::Kind::share_of_ceiling, parse_fraction(text)); }),
       key("statistic", [&](Text text) { limit.statistic = Statistic::parse(text); }),
       key("from_size", [&](Text text) { limit.from_bytes = parse_size(text); }),
       key("tolerance", [&](Text text) { limit.tolerance = parse_fraction(text); }),
       key("source", [&](Text text) { limit.source = text; }),
       key("required", [&](Text text) { limit.required = parse_switch(text); }),
       key("pairs",
           [&](Text text) {
             limit.all_pairs = one_of("value", lower(text), {"all", "any"}) == "all";
           }),
       key("follows_run", [&](Text text) { limit.follows_run = parse_switch(text); }),
       key("for_rails", [&](Text text) { limit.for_rails = Rails::parse(text); })});
  apply_settings(setting, keys, {"unit"});
  check_selector(setting, limit.selector);
  if (setting.find("statistic") == nullptr) limit.statistic = Statistic::usual_for(limit.selector.tests[0]);
  if (bounds != 1) setting.reject("a limit has exactly one of 'min', 'max' and 'share_of_ceiling'");
  check_bound(setting, limit);
  check_pairs(setting, limit);
  const Setting* unit = setting.find("unit");
  if (limit.kind == Limit::Kind::share_of_ceiling) {
    if (unit != nullptr) unit->reject("a share of the ceiling has no unit");
  } else if (unit != nullptr) {
    unit->apply([&](Text text) { limit.value *= unit_factor(text, limit.selector.tests[0]); });
  } else if (Text own = unit_of_test(limit.selector.tests[0]); !own.empty()) {
    setting.reject(fmt::format("'unit' is missing, such as 'unit: {}'", own));
  }
  return limit;
}

void read_hardware(const Setting& setting, Hardware& hardware) {
  apply_settings(setting,
                 {key("pci_ids", [&](Text text) { hardware.pci_ids = split(lower(text), ","); }),
                  key("gpu_names", [&](Text text) { hardware.gpu_names = split(text, ","); }),
                  key("gpus_per_node", [&](Text text) { hardware.gpus_per_node = parse_integer(text, 1); }),
                  key("nvlink_gb_s", [&](Text text) { hardware.nvlink_gb_s = parse_positive(text); }),
                  key("nvlink_reduces", [&](Text text) { hardware.nvlink_reduces = parse_switch(text); }),
                  key("pcie_gb_s", [&](Text text) { hardware.pcie_gb_s = parse_positive(text); }),
                  key("drivers", [&](Text text) { hardware.drivers = split(text, ","); }),
                  key("vbios", [&](Text text) { hardware.vbios = split(text, ","); }),
                  key("rails", [&](Text text) { hardware.rails = Rails::parse(text); })});
}

std::string parse_transport(Text text) {
  one_of("transport", lower(text), {"any", "rdma", "gpudirect"});
  return lower(text) == "any" ? "" : lower(text);
}

/// `chain` holds the profiles that led here. Without `files`, only built-in profiles can be extended.
Profile read_profile(const ConfigText& config, Strings chain, bool files) {
  constexpr std::size_t max_chain = 16;
  const Setting root = Setting::parse(config.text, config.origin);
  Profile profile;
  if (const Setting* parent = root.find("extends")) {
    chain.push_back(config.origin);
    parent->apply([&](Text name) {
      if (!files && !has(built_in_names("profile"), name)) {
        throw Error("'{}' is not a built-in profile", name);
      }
      const ConfigText extended = find_config("profile", name, Path(config.origin).parent_path());
      if (has(chain, extended.origin) || chain.size() > max_chain) {
        throw Error("these profiles extend each other in a circle");
      }
      profile = read_profile(extended, chain, files);
    });
  }
  profile.name = Path(config.origin).stem();
  profile.description.clear();
  profile.automatic = false;
  apply_settings(root,
                 {key("name", [&](Text text) { profile.name = text; }),
                  key("description", [&](Text text) { profile.description = text; }),
                  key("caution", [&](Text text) { profile.caution = text; }),
                  key("variant", [&](Text text) { profile.variant = text; }),
                  key("needs_gpus", [&](Text text) { profile.needs_gpus = parse_switch(text); }),
                  key("collapse_fails", [&](Text text) { profile.collapse_fails = parse_switch(text); }),
                  key("automatic", [&](Text text) { profile.automatic = parse_switch(text); }),
                  key("required_items", [&](Text text) { profile.required_items = parse_items(text); }),
                  key("transport", [&](Text text) { profile.transport = parse_transport(text); })},
                 {"extends", "hardware", "required", "limits"});
  if (const Setting* hardware = root.find("hardware")) read_hardware(*hardware, profile.hardware);
  if (const Setting* required = root.find("required")) {
    profile.required.clear();
    for (const Setting& item : required->items()) {
      apply_settings(item, selector_keys(profile.required.emplace_back()));
      check_selector(item, profile.required.back());
    }
  }
  if (const Setting* limits = root.find("limits")) {
    for (const Setting& item : limits->items()) profile.limits.push_back(read_limit(item));
  }
  return profile;
}

}  // namespace

Profile load_profile(const std::string& name_or_path) {
  return read_profile(find_config("profile", name_or_path), {}, true);
}

Profile parse_profile(const std::string& text, const std::string& origin) {
  return read_profile({origin, text}, {}, false);
}

}  // namespace shakedown
