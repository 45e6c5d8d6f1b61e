// args: drop a clSetKernelArg that changes nothing.
#pragma once

#include "../counts.h"
#include "strategy.h"

static inline bool args_drops(const struct strategy *strategy, bool unchanged) {
    if (strategy->args)
        count_add(unchanged ? COUNT_ARGS_APPLIED : COUNT_ARGS_CHANGED, 1);
    return strategy->args && unchanged;
}
