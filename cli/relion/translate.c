/* Turns RELION's inputs into the operands and flags of a command, and names its outputs as RELION's
 * own jobs name theirs. */
#include <stdlib.h>

#include "cli/relion/relion.h"

/* The job in the making. Its operands go last, behind "--", so that no name is taken for a flag. */
typedef struct translation {
    relion_job *job;
    const relion_call *call;
    const char *input;
    char *second_input;
} translation;

/* Adds nothing without a value. */
static void add_flag(const translation *self, const char *name, const char *value) {
    if (value) {
        char *word = format_text("%s=%s", name, value);
        add_word(&self->job->line, word);
        free(word);
    }
}

/* Takes over `path`, and returns it. */
static const char *add_node(const translation *self, node_type type, char *path) {
    relion_job *job = self->job;
    job->nodes[job->node_count].type = type;
    return job->nodes[job->node_count++].path = path;
}

static const char *add_output(const translation *self, node_type type, const char *name) {
    return add_node(self, type, path_in(self->call->folder, name));
}

static bool as_process(translation *self) {
    const relion_call *call = self->call;
    self->input = call->particles ? call->particles : call->map;
    if (call->particles) {
        add_output(self, PARTICLES_NODE, "particles.star");
    } else {
        add_output(self, MAP_NODE, "map.mrc");
    }
    return !call->particles != !call->map && !call->micrographs && !call->coordinates;
}

static bool as_select(translation *self) {
    const relion_call *call = self->call;
    const char *rejected = parameter_of(call, "--rejected");
    self->input = call->particles;
    add_output(self, PARTICLES_NODE, "particles.star");
    if (rejected) {
        add_node(self, PARTICLES_NODE, format_text("%s", rejected));
    } else {
        add_flag(self, "--rejected", add_output(self, PARTICLES_NODE, "rejected.star"));
    }
    return call->particles && !call->map && !call->mask && !call->micrographs && !call->coordinates;
}

/* RELION 3.1's node of coordinates is a note named coords_suffix_S.star, in the folder of files
 * that end in _S.star. From RELION 4 on it is a list of those files. */
static void add_coordinates(const translation *self, const char *node) {
    static const char note[] = "coords_suffix";
    if (strncmp(file_name(node), note, strlen(note)) == 0) {
        char *folder = path_beside(node, ".");
        add_flag(self, "--coord-dir", folder);
        add_flag(self, "--coord-suffix", file_name(node) + strlen(note));
        free(folder);
    } else {
        add_flag(self, "--coords", node);
    }
}

static bool as_extract(translation *self) {
    const relion_call *call = self->call;
    self->input = call->micrographs;
    add_output(self, PARTICLES_NODE, "particles.star");
    add_flag(self, "--reextract", call->particles);
    if (call->coordinates) {
        add_coordinates(self, call->coordinates);
    }
    return call->micrographs && !(call->coordinates && call->particles) && !call->map;
}

static bool has_only_map(const relion_call *call) {
    return call->map && !call->particles && !call->micrographs && !call->coordinates;
}

static bool as_make_mask(translation *self) {
    self->input = self->call->map;
    add_output(self, MASK_NODE, "mask.mrc");
    return has_only_map(self->call) && !self->call->mask;
}

/* A refinement's halves differ in name only by "half1" and "half2". */
static bool find_other_half(translation *self) {
    self->input = self->call->map;
    self->second_input = format_text("%s", self->input);
    char *digit = NULL;
    for (char *at = self->second_input + (file_name(self->input) - self->input);
         (at = strstr(at, "half")); at++) {
        char *after = at + strlen("half");
        digit = *after == '1' || *after == '2' ? after : digit;
    }
    if (digit) {
        *digit = *digit == '1' ? '2' : '1';
    }
    return digit || FAIL("%s has neither half1 nor half2 in its name, by which postprocess finds "
                         "the other half; give a map such as run_half1_class001_unfil.mrc",
                         self->input);
}

static bool as_postprocess(translation *self) {
    add_output(self, FINAL_MAP_NODE, "postprocess.mrc");
    add_output(self, FINAL_MAP_NODE, "postprocess_masked.mrc");
    add_output(self, FSC_NODE, "postprocess.star");
    const char *mask = parameter_of(self->call, "--mask");
    if (mask && strcmp(mask, "auto") == 0) {
        add_output(self, MASK_NODE, "postprocess_mask.mrc");
    }
    return has_only_map(self->call) && find_other_half(self);
}

/* `translate` is false if the inputs are not those that the command `takes`. */
static const struct {
    const char *name;
    bool (*translate)(translation *self);
    const char *takes;
} commands[] = {
    {"process", as_process,
     "either particles (--in_parts) or a map (--in_3dref), and perhaps a mask"},
    {"select", as_select, "only particles (--in_parts)"},
    {"extract", as_extract,
     "micrographs (--in_mics) with coordinates (--in_coords) or particles (--in_parts)"},
    {"make-mask", as_make_mask, "only a map (--in_3dref)"},
    {"postprocess", as_postprocess, "a half map (--in_3dref), and perhaps a mask"},
};

static bool translate_inputs(translation *self, const char *name) {
    phrase known = {""};
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        if (strcmp(name, commands[i].name) == 0) {
            return (commands[i].translate(self) && !self->call->movies) ||
                   FAIL("the inputs of this job do not suit %s, which takes %s; change them, or "
                        "name another command after relion-job",
                        name, commands[i].takes);
        }
        phrase_append(&known, "%s%s", i > 0 ? ", " : "", commands[i].name);
    }
    return FAIL("relion-job cannot run '%s'; give one of %s", name, known.text);
}

static bool check_particles(const relion_call *call) {
    return crk_format_of_name(call->particles) != CRK_FORMAT_CS ||
           FAIL("%s is a cryoSPARC table, and a job of RELION must write a STAR file; convert it "
                "with pyem's csparc2star.py, and import that",
                call->particles);
}

/* With these a command succeeds without writing OUT, so an earlier run's would pass for it. */
static bool check_parameters(const relion_call *call) {
    bool ok = !parameter_of(call, "--shard");
    for (int i = 0; i < call->parameters.count; i++) {
        ok = ok && strcmp(call->parameters.words[i], "--help") != 0;
    }
    return ok || FAIL("a job must write its whole output, so leave out --shard and --help");
}

bool translate_call(relion_job *self, const relion_call *call, const char *program) {
    const char *name = call->command ? call->command : call->micrographs ? "extract" : "process";
    translation made = {.job = self, .call = call};
    add_word(&self->line, program);
    add_word(&self->line, name);
    const bool ok =
        check_particles(call) && check_parameters(call) && translate_inputs(&made, name);
    if (ok) {
        add_flag(&made, "--mask", call->mask);
        add_flag(&made, "--threads", parameter_of(call, "--threads") ? NULL : call->threads);
        for (int i = 0; i < call->parameters.count; i++) {
            add_word(&self->line, call->parameters.words[i]);
        }
        add_word(&self->line, "--");
        add_word(&self->line, made.input);
        if (made.second_input) {
            add_word(&self->line, made.second_input);
        }
        add_word(&self->line, self->nodes[0].path);
    }
    free(made.second_input);
    return ok;
}

void free_relion_job(relion_job *self) {
    free_words(&self->line);
    for (int i = 0; i < self->node_count; i++) {
        free(self->nodes[i].path);
    }
}
