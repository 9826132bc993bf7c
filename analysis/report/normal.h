#pragma once

#include "analysis/report/document.h"

// The commonest question: is my figure normal?

namespace shakedown {

/// One sentence: what was measured, what a healthy machine of this kind gives, and why they differ. Empty for
/// a result that is no bandwidth of real hardware.
Message is_it_normal(const Result& result);

/// That sentence for the worst result of the few cases that matter most.
Section normal_section(const Report& report);

}  // namespace shakedown
