#pragma once

#include <string_view>

#include "analysis/model/run.h"

// A verdict is about hosts, so a name must stand for exactly one.

namespace shakedown {

/// "localhost", "xxx", "<redacted>", a spreadsheet's "#N/A": names that many hosts may have.
bool is_placeholder(std::string_view name);

/// The host in a tag such as pdsh's "n7:". Empty for a rank's tag, or a word such as "error:".
std::string host_in_tag(std::string_view tag);

/// The same for a word of a heading or of a file's name, which may also be that of a run or of a GPU.
std::string host_in_name(std::string_view word);

/// Makes one name of a host that is given both with and without its domain. An inventory's form is kept, or
/// else the one that the first of them has.
void unify_host_names(const std::vector<Inputs*>& all);

/// The name that the inputs give to this host, if they have it only with its domain, or only without.
std::string name_in_inputs(const Inputs& inputs, const std::string& host);

/// Unifies them, gives a vague name that several files use its
/// file as well, and makes a name that is not valid text printable, withholding a pass from its results.
void resolve_host_names(Inputs& inputs);

/// In a fleet of several GPU models, notes each host's, and gives each model's groups a measurement of their
/// own.
void separate_gpu_models(Inputs& inputs);

}  // namespace shakedown
