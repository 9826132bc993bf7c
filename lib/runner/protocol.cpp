#include "lib/runner/protocol.h"

namespace shakedown {

SHAKEDOWN_DEFINE_JSON(Order, job, variant, environment, in_supervisor, read_counters, timeout_s, case_index,
                      round, group)
SHAKEDOWN_DEFINE_JSON(Attachment, path, layout, used, token, attempt, evidence_folder)

}  // namespace shakedown
