#include "mappings.h"

#include "../clock.h"
#include "elf.h"
#include "records.h"
#include "signals.h"

enum { MAX_MAPPINGS = 4096, FINGERPRINT_SIZE = 1024 };
enum { SEGMENT_FRAME_INDEX = sizeof(void *) == 4 ? 0x70000001 : 0x6474e550 };

struct line {
    uintptr_t start, end;
    bool executable;
    int64_t offset, inode;
    const char *path;
};

// Entries are only ever added or marked as gone, so a reader never meets a half-written one.
static struct entry {
    struct mapping mapping;
    int64_t inode, last_seen;
    atomic_bool present;
} entries[MAX_MAPPINGS];

static struct mappings {
    atomic_uint count, generation;
    atomic_bool scanning, recording;
    int64_t previous_scan, this_scan;
    struct line header; // the latest line that begins a library, where its ELF header is
} mappings;

// The file's start may be mapped several times over, so only the code's own segment gives the bias.
static void read_segments(const struct elf_header *header, const struct line *line,
                          struct mapping *mapping, uintptr_t *bias) {
    uintptr_t index = 0, at = mappings.header.start + header->segments;
    uintptr_t offset = (uintptr_t)(line->offset - mappings.header.offset);
    struct elf_segment segment;
    for (unsigned i = 0; i < header->segment_count; i++, at += header->segment_size) {
        if (!peek(at, &segment, sizeof segment))
            return;
        if (segment.type == SEGMENT_LOAD && segment.flags & SEGMENT_EXECUTABLE &&
            segment.offset < offset + (line->end - line->start))
            *bias = line->start - offset - (segment.address - segment.offset);
        if (segment.type == SEGMENT_FRAME_INDEX) {
            index = segment.address;
            mapping->frame_index_size = segment.size;
        }
    }
    mapping->frame_index = index ? *bias + index : 0;
}

// A capture is passed around, so it must not tell where the user's home is.
static char *copy_without_home(const char *path) {
    const char *home = getenv("HOME") ?: "";
    size_t length = strlen(home);
    while (length && home[length - 1] == '/')
        length--;
    bool is_at_home = length && !strncmp(path, home, length) && path[length] == '/';
    char *copy = strdup(is_at_home ? path + length - 1 : path);
    if (copy && is_at_home)
        *copy = '~';
    return copy;
}

// Finds the unwinding tables, and records what the laptop needs to find the symbols.
static void record(const struct line *line, struct mapping *mapping) {
    static union {
        struct elf_header header;
        uint8_t bytes[FINGERPRINT_SIZE];
    } file;
    uintptr_t bias = line->start - (uintptr_t)line->offset;
    uint64_t fingerprint = 0;
    if (mappings.header.inode == line->inode && peek(mappings.header.start, &file, sizeof file) &&
        !memcmp(file.bytes, "\177ELF", 4)) {
        read_segments(&file.header, line, mapping, &bias);
        fingerprint = 0xcbf29ce484222325;
        for (size_t i = 0; i < sizeof file; i++)
            fingerprint = (fingerprint ^ file.bytes[i]) * 0x100000001b3;
    }
    struct mapping_record record = {mappings.previous_scan, line->start, line->end, bias,
                                    fingerprint};
    capture_add(RECORD_MAPPING, &record, sizeof record, mapping->path, strlen(mapping->path));
}

// An app's libraries are usually mapped straight from inside its APK.
static bool is_in_apk(const struct line *line) {
    const char *extension = strrchr(line->path, '.');
    return extension && !strcmp(extension, ".apk");
}

static bool begins_library(const struct line *line) {
    char start[4];
    if (!is_in_apk(line))
        return *line->path && line->offset == 0;
    if (line->inode == mappings.header.inode && line->offset == mappings.header.offset &&
        line->start > mappings.header.start)
        return false; // a later segment, which shares the first page
    return peek(line->start, start, sizeof start) && !memcmp(start, "\177ELF", sizeof start);
}

// Only the linker knows which of them it is: "base.apk!/lib/arm64-v8a/libMNN.so".
static const char *path_of(const struct line *line) {
    Dl_info info;
    bool is_named =
        is_in_apk(line) && dladdr((void *)mappings.header.start, &info) && info.dli_fname;
    return is_named ? info.dli_fname : line->path;
}

static void keep(const struct line *line) {
    for (struct entry *entry = entries; entry < entries + mappings.count; entry++) {
        if (entry->present && entry->mapping.start == line->start &&
            entry->mapping.end == line->end && entry->inode == line->inode) {
            entry->last_seen = mappings.this_scan;
            return;
        }
    }
    const char *path = mappings.count < MAX_MAPPINGS ? copy_without_home(path_of(line)) : NULL;
    if (!path)
        return;
    struct entry *entry = &entries[mappings.count];
    *entry =
        (struct entry){{line->start, line->end, 0, 0, path}, line->inode, mappings.this_scan, true};
    if (mappings.recording)
        record(line, &entry->mapping);
    mappings.count++;
    mappings.generation++;
}

// "start-end r-xp offset major:minor inode path"
static void take_line(char *at) {
    struct line line = {.start = (uintptr_t)strtoll(at, &at, 16)};
    if (*at != '-')
        return;
    line.end = (uintptr_t)strtoll(at + 1, &at, 16);
    if (strlen(at) < strlen(" r-xp 0 0"))
        return;
    line.executable = at[3] == 'x';
    line.offset = strtoll(at + strlen(" r-xp"), &at, 16);
    if (!*at)
        return;
    at += 1 + strcspn(at + 1, " ");
    line.inode = strtoll(at, &at, 10);
    while (*at == ' ')
        at++;
    line.path = at;
    if (begins_library(&line))
        mappings.header = line;
    if (line.executable && (line.inode || !strcmp(line.path, "[vdso]")))
        keep(&line);
}

static bool read_lines(int fd) {
    static char text[8192]; // more than the longest path
    for (size_t held = 0;;) {
        ssize_t length = read(fd, text + held, sizeof text - held - 1);
        if (length <= 0)
            return length == 0;
        text[held + (size_t)length] = '\0';
        char *line = text;
        for (char *end; (end = strchr(line, '\n')); line = end + 1) {
            *end = '\0';
            take_line(line);
        }
        held = strlen(line);
        memmove(text, line, held);
    }
}

void mappings_scan(void) {
    if (atomic_exchange(&mappings.scanning, true))
        return;
    mappings.this_scan = clock_wall();
    int fd = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && read_lines(fd)) {
        for (struct entry *entry = entries; entry < entries + mappings.count; entry++)
            if (entry->last_seen != mappings.this_scan && atomic_exchange(&entry->present, false))
                mappings.generation++;
        mappings.previous_scan = mappings.this_scan;
    }
    if (fd >= 0)
        close(fd);
    mappings.scanning = false;
}

void mappings_start_recording(void) {
    mappings.recording = true;
    mappings_scan();
}

const struct mapping *mappings_find(uintptr_t address) {
    for (const struct entry *entry = entries + mappings.count; entry > entries;) {
        entry--;
        if (entry->mapping.start <= address && address < entry->mapping.end && entry->present)
            return &entry->mapping;
    }
    return NULL;
}

unsigned mappings_generation(void) {
    return mappings.generation;
}

void mappings_after_fork(void) {
    mappings = (struct mappings){.generation = mappings.generation + 1};
}
