#include "lib/core/built_in.h"
#include "lib/core/error.h"
#include "lib/core/flags/options.h"
#include "lib/model/profile/gpu_profile.h"
#include "lib/model/profile/profile_file.h"
#include "lib/model/program_metrics.h"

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
  const bool is_ours = !declared.stored && has(Strings{"storage_check", "soak_check"}, selector.program);
  const bool trusted = has_checks && !is_ours && !has(declared.programs, selector.program);
  for (Text item : split(text, ",")) {
    const Test* test = find_test(lower(item), declared.tests);
    if (test == nullptr) test = find_test(canonical_test_name(item));
    if (test == nullptr && (!trusted || declared.stored))
      test = find_test(lower(item), tests_of_our_programs());
    if (test == nullptr && !trusted) {
      Strings known = names_of(built_in_tests());
      for (const Test& other : tests_of_our_programs()) known.push_back(other.name());
      throw Error(unknown_name_message("test", item, known) +
                  tr(". A test of your own needs 'program' too, and results that hold it"));
    }
    // So that any other program, and any earlier release, can read the profile once it is stored.
    if (test != nullptr && selector.program.empty() && has(tests_of_our_programs(), *test))
      selector.program = (*find_test(test->name(), tests_of_our_programs()))->program;
    const Setting* unit = setting.find("unit");
    selector.undeclared = selector.undeclared || test == nullptr;
    Metric assumed{lower(item), unit != nullptr ? unit->text() : "",
                   setting.find("max") != nullptr ? BetterDirection::less : BetterDirection::more};
    assumed.program = selector.program;
    add_once(selector.tests, test != nullptr ? *test : Test(assumed));
  }
}

void require_its_program(const Setting& program, const Selector& selector) {
  Strings programs{"nccl_matrix", "rdma_matrix", "node_check", "train_scaling"};

  // Only the built-in programs measure the built-in tests.
  const bool built_in =
      std::ranges::any_of(selector.tests, [](const Test& test) { return find_test(test.name()) != nullptr; });
  if (!built_in && !selector.tests.empty() && is_plain_name(selector.program)) {
    programs = {selector.tests[0]->program.empty() ? selector.program : selector.tests[0]->program};
  }
  program.apply([&](Text text) { one_of("program", text, programs); });
}

/// `keys` are those that `setting` may have beside a selector's.
void read_selector(const Setting& setting, Selector& selector, const Declarations& declared, Options keys,
                   const Strings& other_keys = {}) {
  if (const Setting* program = setting.find("program")) selector.program = program->text();
  keys.insert(keys.begin(),
              {key("test", [&](Text text) { read_tests(setting, text, selector, declared); }),
               key("nodes", [&](Text text) { selector.nodes = CountSet::parse(text); }),
               key("gpus_per_node", [&](Text text) { selector.gpus_per_node = CountSet::parse(text); }),
               key("shape",
                   [&](Text text) {
                     if (setting.find("nodes") != nullptr || setting.find("gpus_per_node") != nullptr)
                       throw Error("it stands for 'nodes' and 'gpus_per_node', so give one or the others");
                     const Shape shape = parse_shape(text);
                     selector.nodes = {{{shape.nodes, shape.nodes}}};
                     selector.gpus_per_node = {{{shape.gpus_per_node, shape.gpus_per_node}}};
                   }),
               key("variant",
                   [&](Text text) {
                     selector.variant = one_of("variant", lower(text),
                                               {"pxn_on", "pxn_off", "split", "mnnvl_off", "all_rails",
                                                "bidirectional", "cross_rail", "loopback"});
                   }),
               key("program", [](Text) {})});
  apply_settings(setting, keys, other_keys);
  if (const Setting* program = setting.find("program")) require_its_program(*program, selector);
  if (selector.tests.empty()) setting.reject("'test' is missing");
  if (selector.gpus_per_node.all) setting.reject("'gpus_per_node' takes a number");
  const bool shaped = !selector.nodes.ranges.empty() || !selector.gpus_per_node.ranges.empty();
  for (const Test& test : selector.tests) {
    const bool of_rdma =
        has(Strings{"all_rails", "bidirectional", "cross_rail", "loopback"}, selector.variant);
    if (!selector.variant.empty() && !test.is(of_rdma ? Scope::rdma : Scope::collective))
      setting.reject(fmt::format("{} has no variant {}", test, selector.variant));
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

void check_manner(const Setting& setting, const Limit& limit) {
  for (const Test& test : limit.selector.tests) {
    const bool of_two_nodes =
        (test.is(Scope::collective) || test.is(Role::parallel)) && limit.selector.nodes.includes(2);
    if (limit.runs > 1 && !test.is(Scope::collective)) setting.reject("'runs' is for a collective");
    if (limit.path != Limit::Path::any && !test.has_peers())
      setting.reject("'path' is for a collective or an RDMA test");
    if (limit.statistic.kind == Statistic::Kind::p99 && !test.is_latency())
      setting.reject("p99 is for an RDMA latency");
    if (limit.all_pairs && !test.is(Scope::rdma) && !of_two_nodes)
      setting.reject("'pairs: all' is for an RDMA test, or for a collective on 2 nodes");
  }
}

/// "2M", "5%" or "470 GB/s". What follows the number, unless that is k or M, is put in `unit`.
double parse_figure(Text text, std::string& unit) {
  if (to_number(text)) return to_number(text) == 0 ? 0 : parse_positive(text);
  const std::size_t end = std::min(text.find_first_not_of("0123456789.,-+eE"), text.size());
  const double value = parse_positive(end == 0 ? text : text.substr(0, end));
  const std::string rest(trim(text.substr(end)));
  const std::string first_word = rest.substr(0, rest.find(' '));
  const double factor = first_word == "M" ? 1e6 : lower(first_word) == "k" ? 1e3 : 1;
  unit = factor == 1 ? rest : trim(rest.substr(1));
  return value * factor;
}

/// `own_unit` is what stood after the figure.
void apply_unit(const Setting& setting, Limit& limit, Text own_unit) {
  const Setting* unit = setting.find("unit");
  const Test& test = limit.selector.tests[0];
  const auto convert = [&](Text from) {
    limit.value *= test.unit_factor(from);
    if (test.unit_factor(from) != 1) limit.quoted_in = from;
  };
  if (limit.kind == Limit::Kind::share_of_ceiling) {
    if (unit != nullptr) unit->reject("a share of the ceiling has no unit");
  } else if (!own_unit.empty()) {
    if (unit != nullptr && unit->text() != own_unit)
      unit->reject(fmt::format("the figure has the unit {} already", own_unit));
    setting.find(limit.kind == Limit::Kind::at_least ? "min" : "max")->apply([&](Text) {
      convert(own_unit);
    });
  } else if (unit != nullptr) {
    unit->apply(convert);
  } else if (!test->unit.empty()) {
    setting.reject(fmt::format("'unit' is missing, such as 'unit: {}'", test->unit));
  }
}

Limit read_limit(const Setting& setting, const Declarations& declared) {
  Limit limit;
  std::string own_unit;
  int bounds = 0;
  const auto bound = [&](Limit::Kind kind, double value) {
    limit.kind = kind;
    limit.value = value;
    ++bounds;
  };
  read_selector(
      setting, limit.selector, declared,
      {key("min",
           [&](Text text) {
             bound(Limit::Kind::at_least,
                   to_number(text) ? parse_positive(text) : parse_figure(text, own_unit));
           }),
       key("max", [&](Text text) { bound(Limit::Kind::at_most, parse_figure(text, own_unit)); }),
       key("share_of_ceiling",
           [&](Text text) { bound(Limit::Kind::share_of_ceiling, parse_fraction(text)); }),
       key("statistic", [&](Text text) { limit.statistic = Statistic::parse(text); }),
       key("from_size", [&](Text text) { limit.from_bytes = parse_size(text); }),
       key("tolerance", [&](Text text) { limit.tolerance = parse_fraction(text); }),
       key("source", [&](Text text) { limit.source = text; }),
       key("clause", [&](Text text) { limit.clause = text; }),
       key("quoted_in", [&](Text text) { limit.quoted_in = text; }),
       key("required", [&](Text text) { limit.required = parse_switch(text); }),
       key("pairs",
           [&](Text text) {
             limit.all_pairs = one_of("value", lower(text), {"all", "any"}) == "all";
           }),
       key("follows_run", [&](Text text) { limit.follows_run = parse_switch(text); }),
       key("path", [&](Text text) { limit.path = enum_named<Limit::Path>("path", lower(text), path_names); }),
       key("runs", [&](Text text) { limit.runs = parse_integer(text, 1, 100); }),
       key("floor", [&](Text text) { limit.floor = parse_switch(text); }),
       key("for_rails", [&](Text text) { limit.for_rails = Rails::parse(text); })},
      {"unit"});
  if (setting.find("statistic") == nullptr) limit.statistic = Statistic::usual_for(limit.selector.tests[0]);
  if (bounds != 1) setting.reject("a limit has exactly one of 'min', 'max' and 'share_of_ceiling'");
  check_bound(setting, limit);
  check_manner(setting, limit);
  if (const Setting* quoted = setting.find("quoted_in"))
    quoted->apply([&](Text text) { static_cast<void>(limit.selector.tests[0].unit_factor(text)); });
  apply_unit(setting, limit, own_unit);
  return limit;
}

Strings parse_versions(Text text) {
  Strings versions = split(text, ",");
  for (Text version : versions) {
    if (version.find_first_of("<>=~!", version.starts_with(">=") ? 2 : 0) != std::string::npos ||
        version == ">=")
      throw Error("'{}' is not a version such as 550.90.07, 550.* or >=550.90", version);
  }
  return versions;
}

void read_share_of_hosts(const Setting& setting, Profile& profile) {
  if (setting.find("min") == nullptr) setting.reject("write it like {min: 98%, clause: 9.1}");
  apply_settings(setting, {key("min", [&](Text text) { profile.hosts_passing = parse_fraction(text); }),
                           key("clause", [&](Text text) { profile.hosts_passing_clause = text; })});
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
       key("drivers", [&](Text text) { hardware.drivers = parse_versions(text); }),
       key("vbios", [&](Text text) { hardware.vbios = parse_versions(text); }),
       key("firmware", [&](Text text) { hardware.firmware = parse_versions(text); }),
       key("clause", [&](Text text) { hardware.clause = text; }),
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
      {"extends", "gpu", "hardware", "required", "limits", "hosts_passing"});
  if (const Setting* share = root.find("hosts_passing")) read_share_of_hosts(*share, profile);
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
  return read_profile({origin, text}, {}, false, {declared.tests, declared.programs, true});
}

}  // namespace shakedown
