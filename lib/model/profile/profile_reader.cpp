#include "lib/core/built_in.h"
#include "lib/core/error.h"
#include "lib/core/options.h"
#include "lib/model/profile/gpu_profile.h"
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

Strings parse_items(Text text, const Declarations& declared) {
  Strings known = node_items();
  // Only node_check's items are checked off, so another program's would be required in name alone.
  for (const Test& test : declared.tests) {
    if (has(test->program.empty() ? declared.programs : Strings{test->program}, "node_check"))
      add_once(known, test->item);
  }
  Strings items = split(lower(text), ",");
  for (Text item : items) one_of("item", item, known);
  return items;
}

/// One profile serves every program, and each knows only its own metrics. So a test that is not known is
/// taken on trust if it names its program, until that program or its results can confirm it.
void read_tests(const Setting& setting, Text text, Selector& selector, const Declarations& declared) {
  const bool has_checks = !has(Strings{"", "nccl_matrix", "rdma_matrix", "train_scaling"}, selector.program);
  const bool trusted = has_checks && !has(declared.programs, selector.program);
  for (Text item : split(text, ",")) {
    const Test* test = find_test(lower(item), declared.tests);
    if (test == nullptr) test = find_test(canonical_test_name(item));
    if (test == nullptr && !trusted) {
      throw Error(unknown_name_message("test", item, names_of(built_in_tests())) +
                  tr(". A test of your own needs 'program' too, and results that hold it"));
    }
    const Setting* unit = setting.find("unit");
    selector.undeclared = selector.undeclared || test == nullptr;
    Metric assumed{lower(item), unit != nullptr ? unit->text() : "",
                   setting.find("max") != nullptr ? BetterDirection::less : BetterDirection::more};
    assumed.program = selector.program;
    add_once(selector.tests, test != nullptr ? *test : Test(assumed));
  }
}

/// `keys` are those that `setting` may have beside a selector's.
void read_selector(const Setting& setting, Selector& selector, const Declarations& declared, Options keys,
                   const Strings& other_keys = {}) {
  if (const Setting* program = setting.find("program")) selector.program = program->text();
  keys.insert(keys.begin(),
              {key("test", [&](Text text) { read_tests(setting, text, selector, declared); }),
               key("nodes", [&](Text text) { selector.nodes = CountSet::parse(text); }),
               key("gpus_per_node", [&](Text text) { selector.gpus_per_node = CountSet::parse(text); }),
               key("program", [](Text) {})});
  apply_settings(setting, keys, other_keys);
  if (const Setting* program = setting.find("program")) {
    Strings programs{"nccl_matrix", "rdma_matrix", "node_check", "train_scaling"};

    // Only the built-in programs measure the built-in tests.
    const bool built_in = std::ranges::any_of(
        selector.tests, [](const Test& test) { return find_test(test.name()) != nullptr; });
    if (!built_in && !selector.tests.empty() && is_plain_name(selector.program)) {
      programs = {selector.tests[0]->program.empty() ? selector.program : selector.tests[0]->program};
    }
    program->apply([&](Text text) { one_of("program", text, programs); });
  }
  if (selector.tests.empty()) setting.reject("'test' is missing");
  const bool shaped = !selector.nodes.ranges.empty() || !selector.gpus_per_node.ranges.empty();
  for (const Test& test : selector.tests) {
    if (shaped && test.is(Scope::rdma)) setting.reject("an RDMA test has no 'nodes' or 'gpus_per_node'");
    if (shaped && !test.is(Scope::collective) && !test.is(Role::parallel))
      setting.reject(test.name() + " has no 'nodes' or 'gpus_per_node'");
  }
}

/// Whether the bound is of the kind that suits each test.
void check_bound(const Setting& setting, const Limit& limit) {
  for (const Test& test : limit.selector.tests) {
    if (test.less_is_better() != (limit.kind == Limit::Kind::at_most) ||
        (limit.kind == Limit::Kind::share_of_ceiling && !test.is(Scope::collective) &&
         !test.is(Scope::rdma))) {
      setting.reject(fmt::format("{} is {}, so its limit is a '{}'", test,
                                 test->unit.empty() ? "a count" : "in " + test->unit,
                                 test.less_is_better() ? "max" : "min"));
    }
    if (test->unit != limit.selector.tests[0]->unit) setting.reject("the tests of a limit must share a unit");
    if (limit.value == 0 && (test->unit == "us" || limit.kind != Limit::Kind::at_most)) {
      setting.reject(test->unit == "us" ? "this limit could never be met"
                                        : "this limit could never be missed");
    }
  }
  if (limit.tolerance >= 1) setting.reject("this limit could never be missed");
}

void check_pairs(const Setting& setting, const Limit& limit) {
  for (const Test& test : limit.selector.tests) {
    const bool of_two_nodes =
        (test.is(Scope::collective) || test.is(Role::parallel)) && limit.selector.nodes.includes(2);
    if (limit.all_pairs && !test.is(Scope::rdma) && !of_two_nodes)
      setting.reject("'pairs: all' is for an RDMA test, or for a collective on 2 nodes");
  }
}

Limit read_limit(const Setting& setting, const Declarations& declared) {
  Limit limit;
  int bounds = 0;
  const auto bound = [&](Limit::Kind kind, double value) {
    limit.kind = kind;
    limit.value = value;
    ++bounds;
  };
  read_selector(
      setting, limit.selector, declared,
      {key("min", [&](Text text) { bound(Limit::Kind::at_least, parse_positive(text)); }),
       key("max",
           [&](Text text) { bound(Limit::Kind::at_most, to_number(text) == 0 ? 0 : parse_positive(text)); }),
       key("share_of_ceiling",
           [&](Text text) { bound(Limit::Kind::share_of_ceiling, parse_fraction(text)); }),
       key("statistic", [&](Text text) { limit.statistic = Statistic::parse(text); }),
       key("from_size", [&](Text text) { limit.from_bytes = parse_size(text); }),
       key("tolerance", [&](Text text) { limit.tolerance = parse_fraction(text); }),
       key("source", [&](Text text) { limit.source = text; }),
       key("clause", [&](Text text) { limit.clause = text; }),
       key("required", [&](Text text) { limit.required = parse_switch(text); }),
       key("pairs",
           [&](Text text) {
             limit.all_pairs = one_of("value", lower(text), {"all", "any"}) == "all";
           }),
       key("follows_run", [&](Text text) { limit.follows_run = parse_switch(text); }),
       key("floor", [&](Text text) { limit.floor = parse_switch(text); }),
       key("for_rails", [&](Text text) { limit.for_rails = Rails::parse(text); })},
      {"unit"});
  if (setting.find("statistic") == nullptr) limit.statistic = Statistic::usual_for(limit.selector.tests[0]);
  if (bounds != 1) setting.reject("a limit has exactly one of 'min', 'max' and 'share_of_ceiling'");
  check_bound(setting, limit);
  check_pairs(setting, limit);
  const Setting* unit = setting.find("unit");
  if (limit.kind == Limit::Kind::share_of_ceiling) {
    if (unit != nullptr) unit->reject("a share of the ceiling has no unit");
  } else if (unit != nullptr) {
    unit->apply([&](Text text) { limit.value *= limit.selector.tests[0].unit_factor(text); });
  } else if (Text own = limit.selector.tests[0]->unit; !own.empty()) {
    setting.reject(fmt::format("'unit' is missing, such as 'unit: {}'", own));
  }
  return limit;
}

void read_hardware(const Setting& setting, Hardware& hardware) {
  apply_settings(
      setting,
      {key("pci_ids", [&](Text text) { hardware.pci_ids = split(lower(text), ","); }),
       key("gpu_names", [&](Text text) { hardware.gpu_names = split(text, ","); }),
       key("gpus_per_node", [&](Text text) { hardware.gpus_per_node = parse_integer(text, 1); }),
       key("nvlink_gb_s", [&](Text text) { hardware.nvlink_gb_s = parse_positive(text); }),
       key("nvlink_reduces", [&](Text text) { hardware.nvlink_reduces = parse_switch(text); }),
       key("pcie_gb_s", [&](Text text) { hardware.pcie_gb_s = parse_positive(text); }),
       key("nvlink",
           [&](Text text) {
             hardware.nvlink = enum_named<NvlinkKind>("kind of NVLink", lower(text), nvlink_kind_names);
           }),
       key("domain_nodes", [&](Text text) { hardware.domain_nodes = parse_integer(text, 1, 100'000); }),
       key("oversubscription", [&](Text text) { hardware.oversubscription = parse_oversubscription(text); }),
       key("adaptive_routing", [&](Text text) { hardware.adaptive_routing = parse_switch(text); }),
       key("ring_share", [&](Text text) { hardware.ring_share = parse_fraction(text); }),
       key("nvls_share", [&](Text text) { hardware.nvls_share = parse_fraction(text); }),
       key("drivers", [&](Text text) { hardware.drivers = split(text, ","); }),
       key("vbios", [&](Text text) { hardware.vbios = split(text, ","); }),
       key("rails", [&](Text text) { hardware.rails = Rails::parse(text); })});
}

std::string parse_transport(Text text) {
  return one_of("transport", lower(text), {"any", "rdma", "gpudirect"}) == "any" ? "" : lower(text);
}

ConfigText find_profile(Text name, const Path& directory) {
  std::error_code ignored;
  // A file of the user's may be older than a GPU of the same name.
  const bool is_a_file = std::filesystem::is_regular_file(directory / name, ignored);
  if (!is_a_file && !has(built_in_names("profile"), name) && name.find_first_of("/.") == std::string::npos &&
      !std::filesystem::is_fifo(directory / name, ignored)) {
    if (!has(gpu_profile_names(), name)) {
      throw Error("{}, and no file has that name",
                  unknown_name_message("profile", name, built_in_profile_names()));
    }
    return {name, "{description: Derived from the hardware catalogue, automatic: true, gpu: " + name + "}"};
  }
  return find_config("profile", name, directory);
}

/// `chain` holds the profiles that led here. Without `files`, only built-in profiles can be extended.
Profile read_profile(const ConfigText& config, Strings chain, bool files, const Declarations& declared) {
  constexpr std::size_t max_chain = 16;
  const Setting root = Setting::parse(config.text, config.origin);
  Profile profile;
  if (const Setting* parent = root.find("extends")) {
    chain.push_back(config.origin);
    parent->apply([&](Text name) {
      if (!files && !has(built_in_profile_names(), name)) {
        throw Error("'{}' is not a built-in profile", name);
      }
      const ConfigText extended = find_profile(name, Path(config.origin).parent_path());
      if (has(chain, extended.origin) || chain.size() > max_chain) {
        throw Error("these profiles extend each other in a circle");
      }
      profile = read_profile(extended, chain, files, declared);
    });
  }
  if (const Setting* gpu = root.find("gpu")) {
    if (root.find("extends") != nullptr)
      gpu->reject("a profile starts from 'gpu' or from 'extends', and not from both");
    gpu->apply([&](Text name) {
      const GpuModel model = gpu_model_named(name);
      profile = read_profile(find_config("profile", base_profile_of(model)), chain, false, declared);
      add_gpu_limits(profile, model);
    });
  }
  profile.name = Path(config.origin).stem();
  profile.origins.push_back(config.origin);
  profile.description.clear();
  profile.automatic = false;
  apply_settings(
      root,
      {key("name", [&](Text text) { profile.name = text; }),
       key("description", [&](Text text) { profile.description = text; }),
       key("caution", [&](Text text) { profile.caution = text; }),
       key("variant", [&](Text text) { profile.variant = text; }),
       key("needs_gpus", [&](Text text) { profile.needs_gpus = parse_switch(text); }),
       key("behind_peers",
           [&](Text text) {
             profile.behind_peers = parse_fraction(text);
             if (!(profile.behind_peers > 0 && profile.behind_peers <= 1))
               throw Error("'{}' is not a share above 0% and up to 100%, such as 15%", text);
           }),
       key("collapse_fails", [&](Text text) { profile.collapse_fails = parse_switch(text); }),
       key("automatic", [&](Text text) { profile.automatic = parse_switch(text); }),
       key("required_items", [&](Text text) { profile.required_items = parse_items(text, declared); }),
       key("transport", [&](Text text) { profile.transport = parse_transport(text); })},
      {"extends", "gpu", "hardware", "required", "limits"});
  if (const Setting* hardware = root.find("hardware")) read_hardware(*hardware, profile.hardware);
  if (const Setting* required = root.find("required")) {
    profile.required.clear();
    for (const Setting& item : required->items()) {
      read_selector(item, profile.required.emplace_back(), declared, {});
    }
  }
  if (const Setting* limits = root.find("limits")) {
    for (const Setting& item : limits->items()) profile.limits.push_back(read_limit(item, declared));
  }
  return profile;
}

}  // namespace

Strings built_in_profile_names() {
  Strings names = built_in_names("profile");
  for (const std::string& name : gpu_profile_names()) add_once(names, name);
  std::ranges::sort(names);
  return names;
}

Profile load_profile(const std::string& name_or_path, const Declarations& declared) {
  return read_profile(find_profile(name_or_path, {}), {}, true, declared);
}

Profile parse_profile(const std::string& text, const std::string& origin, const Declarations& declared) {
  return read_profile({origin, text}, {}, false, declared);
}

}  // namespace shakedown
