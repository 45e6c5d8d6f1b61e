#include "names.h"

#include "../hash.h"
#include "linker.h"

// Not strcmp, which a sanitizer may be in the middle of looking up.
UNCHECKED bool names_may_be_opencl(const char *name) {
    if (!name)
        return false;
    if (name[0] == 'c' && name[1] == 'l')
        return name[2] >= 'A' && name[2] <= 'Z';
    const char *other = "loadOpenCLPointer";
    while (*other && *other == *name)
        other++, name++;
    return *other == *name;
}

// Some wrappers ask at every call, and always with the same string.
enum function names_function(const char *name) {
    static atomic_ushort guesses[256];
    atomic_ushort *guess = &guesses[hash_slot((uintptr_t)name, COUNT(guesses))];
    enum function function = atomic_load_explicit(guess, memory_order_relaxed);
    if (name && !strcmp(opencl_names[function], name))
        return function;
    function = name ? 0 : FUNCTION_COUNT;
    while (function < FUNCTION_COUNT && strcmp(opencl_names[function], name))
        function++;
    if (function < FUNCTION_COUNT)
        atomic_store_explicit(guess, (unsigned short)function, memory_order_relaxed);
    return function;
}

bool names_start_with(const char *name, const char *start) {
    return !strncmp(name, start, strlen(start));
}

static bool is_capital(char letter) {
    return letter >= 'A' && letter <= 'Z';
}

// functions.h has all the standard ones that matter. An extension's end in capitals, such as QCOM.
bool names_may_matter(const char *name) {
    static const char *const harmless[] = {"clGet", "clCreate", "clRetain", "clImport", "clIcd"};
    if (names_start_with(name, "clEnqueue") || names_start_with(name, "clSetKernel"))
        return true;
    for (size_t i = 0; i < COUNT(harmless); i++)
        if (names_start_with(name, harmless[i]))
            return false;
    const char *end = name + strlen(name);
    return names_start_with(name, "cl") && is_capital(end[-1]) && is_capital(end[-2]);
}
