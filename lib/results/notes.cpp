#include "lib/results/notes.h"

namespace shakedown {

SHAKEDOWN_DEFINE_JSON(Notes, about, skipped, faults, data)

}  // namespace shakedown
