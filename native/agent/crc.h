// zlib's CRC-32.
#pragma once

#include "../system.h"

uint32_t crc_update(uint32_t crc, const void *data, size_t size);
