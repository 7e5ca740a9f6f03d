/* Reads the arguments of an External job: RELION's own, and the user's parameters, each of which
 * comes as "--LABEL" or "--LABEL VALUE". */
#include <stdlib.h>
#include <strings.h>

#include "cli/relion/relion.h"

#define CALL(name) offsetof(relion_call, name)

const flag relion_flags[] = {
    {"--o", "DIR", &path_value, CALL(folder), "the job's folder, for all output (required)"},
    {"--in_parts", "FILE", &path_value, CALL(particles), "particles, also to extract them again"},
    {"--in_3dref", "FILE", &path_value, CALL(map), "a map, or for postprocess either half map"},
    {"--in_mask", "FILE", &path_value, CALL(mask), "stands for --mask"},
    {"--in_mics", "FILE", &path_value, CALL(micrographs), "micrographs to extract from"},
    {"--in_coords", "FILE", &path_value, CALL(coordinates), "and their coordinates"},
    {"--in_movies", "FILE", &path_value, CALL(movies), "is refused, as no command reads movies"},
    {"--j", "N", &path_value, CALL(threads), "stands for --threads"},
    {"--pipeline_control", "DIR", &path_value, CALL(control_folder),
     "where RELION looks for the exit markers (the job's folder)"},
    {0}};

void add_word(word_list *list, const char *word) {
    list->words = needed(reallocarray(list->words, (size_t)list->count + 2, sizeof(char *)));
    list->words[list->count++] = format_text("%s", word);
    list->words[list->count] = NULL;
}

void free_words(word_list *list) {
    for (int i = 0; i < list->count; i++) {
        free(list->words[i]);
    }
    free(list->words);
}

char *path_in(const char *folder, const char *name) {
    return format_text("%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", name);
}

const char *parameter_of(const relion_call *self, const char *name) {
    const size_t letters = strlen(name);
    for (int i = 0; i < self->parameters.count; i++) {
        const char *word = self->parameters.words[i];
        if (strncmp(word, name, letters) == 0 && word[letters] == '=') {
            return word + letters + 1;
        }
    }
    return NULL;
}

static bool is_either(const char *value, const char *one, const char *other) {
    return value && (strcasecmp(value, one) == 0 || strcasecmp(value, other) == 0);
}

static bool names_an_output(const char *name) {
    static const char *const outputs[] = {"report", "preview", "plot", "rejected", "reasons"};
    bool found = false;
    for (size_t i = 0; i < sizeof outputs / sizeof *outputs; i++) {
        found |= strcmp(name, outputs[i]) == 0;
    }
    return found;
}

/* RELION puts "--" before a label that may have its own, and its users write "_" for "-". */
static void add_parameter(relion_call *self, const char *label, const char *value) {
    if (is_either(value, "no", "false")) {
        return;
    }
    char *name = format_text("%s", label + strspn(label, "-"));
    for (char *letter = name; (letter = strchr(letter, '_'));) {
        *letter = '-';
    }
    char *word = NULL;
    if (!value || is_either(value, "yes", "true")) {
        word = format_text("--%s", name);
    } else if (names_an_output(name) && !strchr(value, '/') && self->folder) {
        char *path = path_in(self->folder, value);
        word = format_text("--%s=%s", name, path);
        free(path);
    } else {
        word = format_text("--%s=%s", name, value);
    }
    add_word(&self->parameters, word);
    free(word);
    free(name);
}

static const flag *find_own(const char *label) {
    const flag *entry = relion_flags;
    while (entry->name && strcmp(entry->name, label) != 0) {
        entry++;
    }
    return entry->name ? entry : NULL;
}

static bool set_own(relion_call *self, const flag *entry, const char *value) {
    const char **field = (const char **)((char *)self + entry->field);
    if (*field) {
        return FAIL("%s is given twice", entry->name);
    }
    *field = value;
    return true;
}

static bool is_label(const char *word) {
    return strncmp(word, "--", 2) == 0;
}

/* Takes a label and its value, of which an empty one counts as none. The label is to be freed. */
static char *take_pair(char ***next, const char **value) {
    const char *word = *(*next)++;
    const size_t letters = strcspn(word, "=");
    *value = word[letters] ? word + letters + 1 : **next && !is_label(**next) ? *(*next)++ : NULL;
    *value = *value && **value ? *value : NULL;
    return format_text("%.*s", (int)letters, word);
}

/* Reads either RELION's own arguments or the parameters. */
static bool read_pairs(relion_call *self, char **next, bool own) {
    bool ok = true;
    while (*next) {
        if (!is_label(*next)) {
            ok = FAIL("'%s' follows no label; a parameter has one value, and a command goes "
                      "straight after relion-job",
                      *next++);
            continue;
        }
        const char *value = NULL;
        char *label = take_pair(&next, &value);
        const flag *entry = find_own(label);
        if (own && entry) {
            ok = set_own(self, entry, value) && ok;
        } else if (!own && !entry) {
            add_parameter(self, label, value);
        }
        free(label);
    }
    return ok;
}

bool read_relion_call(relion_call *self, char **arguments) {
    if (*arguments && !is_label(*arguments)) {
        self->command = *arguments++;
    }
    const bool ok = read_pairs(self, arguments, true) && read_pairs(self, arguments, false);
    if (!self->control_folder) {
        self->control_folder = self->folder;
    }
    return ok && (self->folder || FAIL("relion-job needs --o, the job's folder"));
}
