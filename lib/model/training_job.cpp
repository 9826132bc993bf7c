#include "lib/model/training_job.h"

#include "lib/core/built_in.h"
#include "lib/core/error.h"
#include "lib/core/units.h"

namespace shakedown {
namespace {

/// The bounds lie far beyond any model, and keep every size within 64 bits.
Option count_key(const char* name, int& value, int most) {
  return {name, "N", "", [&value, most](const std::string& text) { value = parse_integer(text, 1, most); }};
}

Option width_key(const char* name, int& value) {
  return {name, "N", "", [&value](const std::string& text) {
            value = parse_integer(one_of("number of bytes", text, {"1", "2", "4"}), 1);
          }};
}

void read_model(const Setting& mapping, TrainingJob::Model& model) {
  apply_settings(
      mapping,
      {count_key("layers", model.layers, 1000), count_key("hidden", model.hidden, 250'000),
       count_key("feed_forward", model.feed_forward, 1'000'000),
       count_key("kv_width", model.kv_width, 250'000), count_key("vocabulary", model.vocabulary, 10'000'000),
       count_key("experts", model.experts, 1024),
       count_key("experts_per_token", model.experts_per_token, 1024)});
  for (const char* needed : {"layers", "hidden", "feed_forward"})
    if (mapping.find(needed) == nullptr) mapping.reject(fmt::format("it needs '{}'", needed));
  if (model.kv_width == 0) model.kv_width = model.hidden;
  if (model.experts_per_token > std::max(model.experts, 1))
    mapping.reject("experts_per_token is more than experts");
}

std::uint64_t product_of(int a, int b) {
  return static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b);
}

}  // namespace

Options TrainingJob::Parallel::options() {
  constexpr int most = 100'000;
  return {
      count_key("tensor", tensor, most),
      count_key("pipeline", pipeline, most),
      {"data", "N", "",
       [this](const std::string& text) { data = lower(text) == "all" ? 0 : parse_integer(text, 1, most); }},
      count_key("expert", expert, most),
      {"sequence", "", "", [this](const std::string& text) { sequence = parse_switch(text); }}};
}

std::uint64_t TrainingJob::attention_parameters() const {
  return 2 * product_of(model.hidden, model.hidden + model.kv_width);
}

std::uint64_t TrainingJob::block_parameters() const {
  return 3 * product_of(model.hidden, model.feed_forward);
}

std::uint64_t TrainingJob::parameters() const {
  return product_of(model.layers, 1) * attention_parameters() +
         product_of(model.layers, std::max(model.experts, 1)) * block_parameters() +
         2 * product_of(model.vocabulary, model.hidden);
}

TrainingJob load_workload(const std::string& name_or_path) {
  const ConfigText config = find_config("workload", name_or_path);
  const Setting file = Setting::parse(config.text, config.origin);
  TrainingJob job{.name = printable(Path(config.origin).stem().string())};
  apply_settings(file,
                 {{"name", "TEXT", "", [&](const std::string& text) { job.name = printable(text); }},
                  count_key("tokens", job.tokens, 10'000'000),
                  count_key("microbatches", job.microbatches, 100'000),
                  width_key("element_bytes", job.element_bytes),
                  width_key("gradient_bytes", job.gradient_bytes)},
                 {"model", "parallel"});
  const Setting* model = file.find("model");
  if (model == nullptr) throw Error("{}: it needs 'model'", config.origin);
  read_model(*model, job.model);
  if (const Setting* parallel = file.find("parallel")) apply_settings(*parallel, job.parallel.options());
  return job;
}

}  // namespace shakedown
