// args: drop a clSetKernelArg that changes nothing.
#pragma once

#include "../binding/reach.h"
#include "../recorder/counting.h"
#include "gate.h"

static inline bool args_drops(const struct strategy *strategy, bool unchanged) {
    if (!strategy->args || !unchanged)
        return false;
    reach_refresh();
    bool drops = gate_may_hold();
    count_add(drops ? COUNT_ARGS_APPLIED : COUNT_ARGS_UNSEEN, 1);
    return drops;
}
