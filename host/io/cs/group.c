/* The .csg file beside a table: the YAML from which cryoSPARC's Import Result Group job learns of
 * the table's results, which are the prefixes of its fields. */
#include "host/io/cs/cs.h"
#include "host/io/file/output.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

/* The release of cryoSPARC whose form of the file this is. */
#define FORM_VERSION "v4.4.1"

char *crk_csg_path(const char *table) {
    char *path = NULL;
    if (table == NULL) {
        return NULL;
    }
    const int stem = (int)strlen(table) - (crk_ends_with(table, ".cs") ? 3 : 0);
    return asprintf(&path, "%.*s.csg", stem, table) < 0 ? NULL : path;
}

/* ---- Text in YAML ---------------------------------------------------------------------------- */

/* Passes over one character of UTF-8 and returns its code, or -1 for bytes that are not UTF-8. */
static int32_t next_character(const char **at) {
    static const int32_t least[] = {0, 0x80, 0x800, 0x10000};
    const unsigned char lead = (unsigned char)*(*at)++;
    if (lead < 0xC0 || lead >= 0xF8) {
        return lead < 0x80 ? lead : -1;
    }
    const int more = lead >= 0xF0 ? 3 : lead >= 0xE0 ? 2 : 1;
    int32_t code = lead & (0x3F >> more);
    for (int i = 0; i < more; i++) {
        if ((**at & 0xC0) != 0x80) {
            return -1;
        }
        code = code << 6 | (*(*at)++ & 0x3F);
    }
    return code < least[more] || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000) ? -1 : code;
}

static bool is_utf8(const char *text) {
    while (*text != '\0') {
        if (next_character(&text) < 0) {
            return false;
        }
    }
    return true;
}

static bool is_plain(int32_t code) {
    return code >= ' ' && code <= '~' && strchr("'\"\\", code) == NULL;
}

/* The longest escape, \UXXXXXXXX, is ten bytes for one. */
typedef struct {
    char text[10 * (NAME_MAX + 32)];
} scalar;

/* In single quotes, as cryoSPARC writes it, unless a character needs an escape. `text` is at most a
 * file's name, and `lead` is a few plain characters. */
static scalar quoted(const char *lead, const char *text) {
    scalar made = {"'"};
    char *end = stpcpy(made.text + 1, lead);
    for (const char *at = text; *at != '\0' && at < text + NAME_MAX;) {
        const int32_t code = next_character(&at);
        if (is_plain(code)) {
            *end++ = (char)code;
        } else {
            made.text[0] = '"';
            end += snprintf(end, sizeof "\\U00000000", "\\U%08X", code < 0 ? '?' : (unsigned)code);
        }
    }
    *end = made.text[0];
    return made;
}

/* A word is left bare, unless YAML would take it for a truth value or for nothing. */
static scalar key_of(const char *word) {
    static const char *const special[] = {"y",   "n",    "yes",   "no",  "on",
                                          "off", "true", "false", "null"};
    bool bare = isalpha((unsigned char)word[0]);
    for (const char *at = word; *at != '\0'; at++) {
        bare &= isalnum((unsigned char)*at) || *at == '_';
    }
    for (size_t i = 0; i < sizeof special / sizeof *special; i++) {
        bare &= strcasecmp(word, special[i]) != 0;
    }
    scalar made = quoted("", word);
    if (bare) {
        (void)snprintf(made.text, sizeof made.text, "%s", word);
    }
    return made;
}

/* ---- The file -------------------------------------------------------------------------------- */

/* Results that come in numbered sets have the type of the set. */
static const char *type_of(const char *result) {
    static const char *const sets[][2] = {{"alignments_class", "alignments3D"},
                                          {"components_mode", "components"}};
    for (size_t i = 0; i < sizeof sets / sizeof *sets; i++) {
        if (strncmp(result, sets[i][0], strlen(sets[i][0])) == 0) {
            return sets[i][1];
        }
    }
    return result;
}

/* The length of the result's name if this is its first field, and otherwise 0. */
static size_t new_result(const crk_cs *table, int64_t field) {
    const char *name = table->fields[field].name;
    const size_t length = strcspn(name, "/");
    for (int64_t i = field - 1; i >= 0; i--) {
        if (strncmp(table->fields[i].name, name, length + 1) == 0) {
            return 0;
        }
    }
    return name[length] == '/' ? length : 0;
}

/* The date is that of the input, so that the same job always writes the same bytes. */
static void put_group(FILE *out, const crk_cs *table, int64_t rows, const char *name) {
    struct tm date = {0};
    char created[64] = "";
    (void)gmtime_r(&table->main.modified, &date);
    (void)strftime(created, sizeof created, "%Y-%m-%d %H:%M:%S", &date);
    (void)fprintf(out, "created: %s\ngroup:\n  description: %s\n  name: particles\n", created,
                  quoted("Written by cryokern from ", basename(table->main.path)).text);
    (void)fprintf(out, "  title: %s\n  type: particle\nresults:\n", quoted("", name).text);
    for (int64_t i = 0; i < table->field_count; i++) {
        char result[CRK_MAX_CS_NAME + 1] = "";
        memcpy(result, table->fields[i].name, new_result(table, i));
        if (result[0] != '\0') {
            (void)fprintf(out,
                          "  %s:\n    metafile: %s\n    num_items: %" PRId64 "\n    type: %s\n",
                          key_of(result).text, quoted(">", name).text, rows,
                          quoted("particle.", type_of(result)).text);
        }
    }
    (void)fputs("version: " FORM_VERSION "\n", out);
}

crk_status crk_cs_add_group(const crk_cs *table, int64_t rows, crk_output *output) {
    size_t length = 0;
    free(output->companion_path);
    free(output->companion_text);
    output->companion_text = NULL;
    output->companion_path = crk_csg_path(output->file.path);
    FILE *out = open_memstream(&output->companion_text, &length);
    if (out == NULL) {
        return CRK_OUT_OF_MEMORY("a .csg file");
    }
    put_group(out, table, rows, basename(output->file.path));
    const bool whole = !ferror(out);
    return fclose(out) == 0 && whole && output->companion_path != NULL
               ? CRK_OK
               : CRK_OUT_OF_MEMORY("a .csg file");
}

/* ---- Whose it is ----------------------------------------------------------------------------- */

/* The user never types this name, and a job's folder has .csg files that cryoSPARC still needs. So
 * one is replaced only if it describes the table that is being replaced. */
static crk_status check_owner(const char *group, const char *table) {
    struct stat status;
    if (stat(group, &status) != 0) {
        return CRK_OK;
    }
    char text[1 << 14] = "";
    int descriptor = -1;
    crk_status result = crk_open_input(group, &descriptor, &status);
    if (result == CRK_OK) {
        result =
            crk_read_at(descriptor, group, 0, text, crk_least(status.st_size, sizeof text - 1));
    }
    if (descriptor >= 0) {
        (void)close(descriptor);
    }
    CRK_TRY(result);
    return status.st_size == 0 || strstr(text, quoted(">", basename(table)).text) != NULL
               ? CRK_OK
               : CRK_FAIL(CRK_ERROR_FILE,
                          "%s needs the name %s, which belongs to a file that does not describe "
                          "it; move that, or choose another name or folder",
                          table, group);
}

crk_status crk_cs_check_group(const char *path) {
    if (!is_utf8(basename(path))) {
        return CRK_FAIL(CRK_ERROR_ARGUMENT,
                        "the name %s is not UTF-8, so a .csg file cannot hold it; choose another",
                        path);
    }
    char *group = crk_csg_path(path);
    const crk_status status =
        group == NULL ? CRK_OUT_OF_MEMORY("a file name") : check_owner(group, path);
    free(group);
    return status;
}
