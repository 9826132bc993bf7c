#include "bench/collectives/matrix.h"
#include "lib/core/built_in.h"
#include "lib/model/tuning.h"

namespace shakedown {
namespace {

using Text = const std::string&;

Strings parse_list(Text text) {
  Strings items = split(text, ", ");
  if (items.empty()) throw Error("the list is empty");
  return items;
}

bool only_of(Text text, std::string_view allowed) {
  return !text.empty() && text.find_first_not_of(allowed) == std::string::npos;
}

void set_variable(std::vector<Variant>& variants, Text name, Text variable, Text value) {
  // The name becomes part of file names.
  if (!only_of(lower(name), "abcdefghijklmnopqrstuvwxyz0123456789_-") || name.size() > 40) {
    throw Error("a variant's name has up to 40 letters, digits, '_' and '-', unlike '{}'", name);
  }
  if (name == "pxn_on" || name == "pxn_off") throw Error("'{}' is built in; choose it with --pxn", name);
  if (name.starts_with(tuned_prefix))
    throw Error("names that begin with '{}' are those of --tune", tuned_prefix);
  if (!only_of(variable, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") || !contains(variable, "_")) {
    throw Error("'{}' is not the name of a variable such as NCCL_ALGO", variable);
  }
  const auto known = std::ranges::find_if(variants, [&](const Variant& v) { return v.name == name; });
  (known == variants.end() ? variants.emplace_back(Variant{name, {}}) : *known).environment[variable] = value;
}

Options matrix_options(Sweep& sweep) {
  return {
      {"--backend", "nccl|mpi", "NCCL on GPUs (the default), or MPI on host memory",
       [&](Text text) {
         sweep.backend = enum_named<Backend>("backend", lower(text), Strings{"nccl", "mpi"});
       }},
      {"--collectives", "A,B",
       "Any of " + join(collective_names()) + " (all), and reduce, gather, scatter and alltoallv",
       [&](Text text) {
         sweep.collectives.clear();
         for (Text item : lower(text) == "all" ? collective_names() : parse_list(text)) {
           add_once(sweep.collectives, parse_collective(item).name.value);
         }
       }},
      {"--nodes", "N,M", "Node counts (1,2,all)", [&](Text text) { sweep.nodes = parse_counts(text); }},
      {"--gpus", "G,H", "GPUs per node (1,2,4,8)", [&](Text text) { sweep.gpus = parse_counts(text); }},
      {"--pxn", "on,off", "PXN settings (both)", [&](Text text) { sweep.pxn = parse_switches(text); }},
      {"--mnnvl", "on,off",
       "NVLink between nodes, where they have it (on; both if it joins all the hosts and they have rails)",
       [&](Text text) { sweep.mnnvl = parse_switches(text); }},
      {"--variant", "NAME:VAR=VALUE ...", "Add a variant; repeat the name to give it more variables",
       [&](Text text) {
         const std::size_t colon = text.find(':');
         const std::size_t equals = text.find('=');
         if (equals == std::string::npos || colon > equals) {
           throw Error("'{}' is not like ring:NCCL_ALGO=Ring", text);
         }
         set_variable(sweep.variants, text.substr(0, colon), text.substr(colon + 1, equals - colon - 1),
                      text.substr(equals + 1));
       }},
      {"--locate", "", "Find a slow host, GPU or rail: test pairs side by side, then retest the suspects",
       [&](Text text) { sweep.locate = parse_switch(text); }},
      {"--all-pairs", "", "Test every pair of hosts, in N-1 rounds, which also finds a single bad link",
       [&](Text text) { sweep.all_pairs = parse_switch(text); }},
      {"--rail-aligned", "", "A group for each GPU index, all at once, so that only the network carries data",
       [&](Text text) { sweep.rail_aligned = parse_switch(text); }},
      {"--tune", "", "Try the NCCL settings that matter on this fabric, and measure the best one again",
       [&](Text text) { sweep.tune = parse_switch(text); }},
      {"--workload", "NAME|FILE",
       "A training job's own traffic, in place of the matrix: " + join(built_in_names("workload")),
       [&](Text text) { sweep.workload = load_workload(text); }},
      {"--layout", "tensor=N,...",
       "Change the workload's degrees: tensor, pipeline, data, expert, or sequence=on",
       [&](Text text) {
         TrainingJob::Parallel trial;
         apply_layout(text, trial);
         sweep.layout = text;
       }},
      {"--every-variant", "", "Measure both PXN settings even where PXN cannot matter",
       [&](Text text) { sweep.every_variant = parse_switch(text); }},
  };
}

Options measuring_options(Sweep& sweep) {
  MeasureSettings& settings = sweep.settings;
  const auto count = [](Text text, int least) {
    return static_cast<std::uint32_t>(parse_integer(text, least, 100'000'000));
  };
  return {
      {"-b,--minbytes", "SIZE", "The smallest size (8)",
       [&](Text text) { sweep.min_bytes = parse_size(text); }},
      {"-e,--maxbytes", "SIZE", "The largest size (16G, as memory allows)",
       [&](Text text) { sweep.max_bytes = parse_size(text); }},
      {"--also-sizes", "SIZE,SIZE", "Measure these too, beside those from -b to -e",
       [&](Text text) {
         sweep.also_sizes.clear();
         for (Text size : split(text, ",")) sweep.also_sizes.push_back(parse_size(size));
       }},
      {"--grow", "",
       "On many nodes, go beyond -e to a size at which a ring's bandwidth shows (without -e, always)",
       [&](Text text) { sweep.grow = parse_switch(text); }},
      {"-f,--stepfactor", "N", "The factor between sizes (2)",
       [&, count](Text text) { sweep.factor = count(text, 2); }},
      {"-n,--iters", "N", "Timed operations for each size (as many as its reading needs)",
       [&, count](Text text) { settings.iterations = count(text, 1); }},
      {"-w,--warmup_iters", "N",
       "Untimed operations for each size (1). The first is checked, and always runs",
       [&, count](Text text) { settings.warmups = count(text, 0); }},
      {"-d,--datatype", "TYPE", "One of " + join(data_type_names()) + " (float)",
       [&](Text text) { settings.type = name_of(parse_data_type(text)); }},
      {"--budget", "SECONDS", "Time to spend on each size when -n is not given (at most 0.08)",
       [&](Text text) { settings.budget_s = parse_positive(text); }},
      {"--settle", "", "Stop timing a size once its reading is steady (on, unless --budget is given)",
       [&](Text text) { sweep.settle = parse_switch(text); }},
      {"--in-place", "", "Measure in place as well",
       [&](Text text) { settings.in_place = parse_switch(text); }},
      {"-G,--cudagraph", "N", "Capture the timed operations as a CUDA graph, and launch it N times (0)",
       [&, count](Text text) {
         settings.graph = count(text, 0) > 0;
         settings.graph_launches = std::max(count(text, 0), 1U);
       }},
      {"--graph", "", "The same as -G 1", [&](Text text) { settings.graph = parse_switch(text); }},
      {"--register", "", "Register the buffers with NCCL",
       [&](Text text) { settings.register_buffers = parse_switch(text); }},
      {"--windows", "", "Register the buffers as symmetric windows, as nccl-tests' -R 2 does",
       [&](Text text) { settings.windows = parse_switch(text); }},
  };
}

}  // namespace

Options Sweep::options() { return matrix_options(*this) + measuring_options(*this); }

void Sweep::configure(const Setting& config) {
  Options keys = options();
  std::erase_if(keys, [](const Option& option) { return option.key() == "variant"; });
  apply_settings(config, keys, {"variants"});
  const Setting* listed = config.find("variants");
  if (listed == nullptr) return;
  for (const Setting& variant : listed->entries()) {
    if (variant.entries().empty()) variant.reject("a variant must set a variable");
    for (const Setting& variable : variant.entries()) {
      variable.apply([&](Text value) { set_variable(variants, variant.key(), variable.key(), value); });
    }
  }
}

}  // namespace shakedown
