// args: drop a clSetKernelArg that changes nothing.
#pragma once

#include "../counts.h"
#include "strategy.h"

static inline bool args_drops(const struct strategy *strategy, bool unchanged) {
    if (strategy->args && unchanged)
        count_add(COUNT_ARGS_APPLIED, 1);
    return strategy->args && unchanged;
}
