// The format is in the Linux Standard Base ("Exception Frames") and in DWARF 4, section 6.4.
#include "cfi.h"

#include "signals.h"

#ifdef __x86_64__
enum { REGISTER_FP = 6, REGISTER_SP = 7, REGISTER_RETURN = 16 };
#else
enum { REGISTER_FP = 29, REGISTER_SP = 31, REGISTER_RETURN = 30 };
#endif

// Reading past the end gives zeros.
struct cursor {
    const uint8_t *at, *end;
};

// What the functions of a library have in common, and the state of following their instructions.
struct machine {
    uint64_t code_unit, data_unit;
    uint8_t pointer_encoding;
    uint64_t location;
    struct frame_rule rule, initial, *remembered;
    size_t depth;
    bool is_outermost; // the return address is nowhere that we can follow
};

static uint8_t read_byte(struct cursor *cursor) {
    return cursor->at < cursor->end ? *cursor->at++ : 0;
}

static uint64_t read_fixed(struct cursor *cursor, unsigned size) {
    uint64_t value = 0;
    for (unsigned i = 0; i < size; i++)
        value |= (uint64_t)read_byte(cursor) << 8 * i;
    return value;
}

// LEB128. A negative number comes as its two's complement, so no arithmetic on it can overflow.
static uint64_t read_number(struct cursor *cursor, bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 57; shift += 7) {
        uint8_t byte = read_byte(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && byte & 0x40 ? value | UINT64_MAX << 7 << shift : value;
    }
    return value;
}

static uint64_t read_unsigned(struct cursor *cursor) {
    return read_number(cursor, false);
}

static uint64_t read_signed(struct cursor *cursor) {
    return read_number(cursor, true);
}

static uint64_t read_pointer(struct cursor *cursor, uint8_t encoding) {
    return read_fixed(cursor, (encoding & 7) == 3 ? 4 : 8);
}

// Skips a block that begins with its length, and returns it.
static struct cursor read_block(struct cursor *cursor) {
    uint64_t length = read_unsigned(cursor);
    struct cursor block = {cursor->at,
                           cursor->at + MIN(length, (size_t)(cursor->end - cursor->at))};
    cursor->at = block.end;
    return block;
}

// An entry is its length and then its body. One that is cut still serves the code that it reaches.
static struct cursor load_entry(uintptr_t address, uint8_t *room, size_t size, bool *is_whole) {
    uint32_t length = 0;
    peek(address, &length, sizeof length);
    size_t copied = peek_some(address + sizeof length, room, MIN(length, size));
    *is_whole = copied == length;
    return (struct cursor){room, room + copied};
}

// Linkers write a sorted table of pairs: a function and its entry, as offsets from the index.
static uintptr_t search(uintptr_t index, uintptr_t pc, uintptr_t *function) {
    struct {
        uint8_t version, pointer_encoding, count_encoding, table_encoding;
        uint32_t entries, count;
    } header;
    if (!peek(index, &header, sizeof header) || header.version != 1 ||
        (header.pointer_encoding & 7) != 3 || header.count_encoding != 0x03 ||
        header.table_encoding != 0x3b)
        return 0;
    uintptr_t entry = 0;
    for (uint32_t low = 0, high = header.count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        int32_t pair[2];
        if (!peek(index + sizeof header + middle * sizeof pair, pair, sizeof pair))
            return 0;
        if (index + (uintptr_t)pair[0] <= pc) {
            *function = index + (uintptr_t)pair[0];
            entry = index + (uintptr_t)pair[1];
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return entry;
}

// Leaves the cursor at the initial instructions.
static bool read_common(struct cursor *cursor, struct machine *machine) {
    read_fixed(cursor, 5); // its mark and version
    struct cursor letters = *cursor;
    while (read_byte(cursor))
        continue;
    machine->code_unit = read_unsigned(cursor);
    machine->data_unit = read_signed(cursor);
    if (read_unsigned(cursor) != REGISTER_RETURN || read_byte(&letters) != 'z')
        return false;
    struct cursor data = read_block(cursor);
    for (uint8_t letter; (letter = read_byte(&letters));) {
        uint8_t encoding = letter == 'R' || letter == 'P' || letter == 'L' ? read_byte(&data) : 0;
        if (letter == 'R')
            machine->pointer_encoding = encoding;
        else if (letter == 'P')
            read_pointer(&data, encoding);
    }
    return true;
}

static void set_saved(struct machine *machine, uint64_t number, uint64_t offset) {
    if (number == REGISTER_RETURN)
        machine->rule.return_offset = (int32_t)offset;
    else if (number == REGISTER_FP)
        machine->rule.fp_offset = (int32_t)offset;
}

static void restore(struct machine *machine, uint64_t number) {
    const struct frame_rule *initial = &machine->initial;
    int32_t offset = number == REGISTER_FP ? initial->fp_offset : initial->return_offset;
    set_saved(machine, number, (uint64_t)offset);
}

static void set_lost(struct machine *machine, uint64_t number) {
    machine->is_outermost |= number == REGISTER_RETURN;
}

static void set_base(struct machine *machine, uint64_t number) {
    machine->rule.base = number == REGISTER_SP   ? BASE_FROM_SP
                         : number == REGISTER_FP ? BASE_FROM_FP
                                                 : BASE_UNKNOWN;
}

// False for an instruction that we do not know.
static bool follow(struct machine *machine, struct cursor *code) {
    uint8_t op = read_byte(code);
    uint64_t number = op & 0x3f; // the first three kinds carry an operand in their low bits
    switch (op >= 0x40 ? op & 0xc0 : op) {
    case 0x40: // advance_loc
        machine->location += number * machine->code_unit;
        return true;
    case 0x02: // advance_loc1, 2 and 4
    case 0x03:
    case 0x04:
        machine->location += read_fixed(code, 1u << (op - 2)) * machine->code_unit;
        return true;
    case 0x80: // offset
        set_saved(machine, number, read_unsigned(code) * machine->data_unit);
        return true;
    case 0x05: // offset_extended, and its signed form
    case 0x11:
        number = read_unsigned(code);
        set_saved(machine, number, read_number(code, op == 0x11) * machine->data_unit);
        return true;
    case 0xc0: // restore, and restore_extended
    case 0x06:
        restore(machine, op == 0x06 ? read_unsigned(code) : number);
        return true;
    case 0x08: // same_value
        set_saved(machine, read_unsigned(code), 0);
        return true;
    case 0x07: // undefined
        set_lost(machine, read_unsigned(code));
        return true;
    case 0x09: // register
        set_lost(machine, read_unsigned(code));
        read_unsigned(code);
        return true;
    case 0x10: // expression and val_expression
    case 0x16:
        set_lost(machine, read_unsigned(code));
        read_block(code);
        return true;
    case 0x0a: // remember_state
        if (machine->depth == COUNT(((struct cfi_scratch *)0)->remembered))
            return false;
        machine->remembered[machine->depth++] = machine->rule;
        return true;
    case 0x0b: // restore_state
        if (!machine->depth)
            return false;
        machine->rule = machine->remembered[--machine->depth];
        return true;
    case 0x0c: // def_cfa
        set_base(machine, read_unsigned(code));
        machine->rule.base_offset = (int32_t)read_unsigned(code);
        return true;
    case 0x0d: // def_cfa_register
        set_base(machine, read_unsigned(code));
        return true;
    case 0x0e: // def_cfa_offset
        machine->rule.base_offset = (int32_t)read_unsigned(code);
        return true;
    case 0x0f: // def_cfa_expression
        machine->rule.base = BASE_UNKNOWN;
        read_block(code);
        return true;
    case 0x2e: // GNU_args_size
        read_unsigned(code);
        return true;
    default:
        return op == 0x00 || op == 0x2d; // nop, and Arm's mark of a signed return address
    }
}

static bool follow_until(struct machine *machine, struct cursor *code, uintptr_t pc) {
    while (code->at < code->end && machine->location <= pc)
        if (!follow(machine, code))
            return false;
    return true;
}

bool cfi_find_rule(uintptr_t index, uintptr_t pc, struct cfi_scratch *scratch,
                   struct frame_rule *rule) {
    uintptr_t function = 0, entry = search(index, pc, &function);
    if (!entry)
        return false;
    bool is_whole, common_is_whole;
    struct cursor code = load_entry(entry, scratch->function, sizeof scratch->function, &is_whole);
    uintptr_t common_entry = entry + 4 - (uintptr_t)read_fixed(&code, 4);
    struct cursor common =
        load_entry(common_entry, scratch->common, sizeof scratch->common, &common_is_whole);

    struct machine machine = {.location = function, .remembered = scratch->remembered};
    if (!common_is_whole || !read_common(&common, &machine))
        return false;
    read_pointer(&code, machine.pointer_encoding); // the function's start, again
    if (pc - function >= read_pointer(&code, machine.pointer_encoding))
        return false;
    read_block(&code);

    bool understood = follow_until(&machine, &common, pc);
    machine.initial = machine.rule;
    understood = understood && follow_until(&machine, &code, pc);
    *rule = machine.rule;
    rule->function = function;
    if (!understood || machine.is_outermost || !(is_whole || machine.location > pc))
        rule->base = BASE_UNKNOWN;
    return true;
}
