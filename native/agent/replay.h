// Recording kernels once and replaying them: cl_qcom_recordable_queues, else cl_khr_command_buffer.
#pragma once

#include "device.h"

ptr replay_record(const struct device *device, const struct step *step);
void replay_enqueue(ptr queue, ptr recording);
