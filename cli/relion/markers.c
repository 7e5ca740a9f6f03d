/* The files in a job's folder by which RELION asks for an abort, and learns how the job ended and
 * what it wrote. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/output/temporary.h"
#include "cli/relion/relion.h"

static const char *const markers[ENDINGS] = {[JOB_SUCCEEDED] = "RELION_JOB_EXIT_SUCCESS",
                                             [JOB_FAILED] = "RELION_JOB_EXIT_FAILURE",
                                             [JOB_ABORTED] = "RELION_JOB_EXIT_ABORTED"};
static const char abort_request[] = "RELION_JOB_ABORT_NOW";
static const char node_table[] = "RELION_OUTPUT_NODES.star";

/* Makes the folder too, for a job that is started by hand. */
static bool remove_from(const char *folder, const char *name) {
    char *path = path_in(folder, name);
    const bool ok =
        make_folders(path, SHARED_FOLDERS) && (unlink(path) == 0 || errno == ENOENT ||
                                               FAIL("cannot remove %s: %s", path, strerror(errno)));
    free(path);
    return ok;
}

/* A request to abort stays, since it may have come while the job was in a queue. */
bool clear_markers(const relion_call *call) {
    bool ok = true;
    for (ending how = 0; how < ENDINGS; how++) {
        ok = remove_from(call->control_folder, markers[how]) && ok;
    }
    return remove_from(call->folder, node_table) && ok;
}

static bool is_there(const relion_call *call, const char *name) {
    char *path = path_in(call->control_folder, name);
    const bool found = access(path, F_OK) == 0;
    free(path);
    return found;
}

bool abort_is_requested(const relion_call *call) {
    return is_there(call, abort_request) || is_there(call, markers[JOB_ABORTED]);
}

bool mark_ending(const relion_call *call, ending how) {
    char *path = path_in(call->control_folder, markers[how]);
    if (how == JOB_ABORTED) {
        /* The request becomes the marker, so that other ranks always find one of the two. */
        char *request = path_in(call->control_folder, abort_request);
        (void)rename(request, path);
        free(request);
    }
    const bool removed = remove_from(call->control_folder, abort_request);
    const int marker = creat(path, DEFFILEMODE);
    const bool made =
        (marker >= 0 && close(marker) == 0) || FAIL("cannot write %s: %s", path, strerror(errno));
    free(path);
    return removed && made;
}

/* RELION 3.1 numbers the types of nodes. Later releases label them, and 5 renamed some labels. */
typedef enum release { RELION_3, RELION_4, RELION_5 } release;

static const struct {
    int number;
    const char *label_4, *label_5;
} types[] = {
    [PARTICLES_NODE] = {3, "ParticlesData.star.relion", "ParticleGroupMetadata.star.relion"},
    [MAP_NODE] = {6, "DensityMap.mrc", "DensityMap.mrc"},
    [MASK_NODE] = {7, "Mask3D.mrc", "Mask3D.mrc"},
    [FINAL_MAP_NODE] = {11, "DensityMap.mrc.relion.postprocess",
                        "DensityMap.mrc.relion.postprocess"},
    [FSC_NODE] = {14, "ProcessData.star.relion.postprocess", "ProcessData.star.relion.postprocess"},
};

/* RELION lists the job's inputs in job_pipeline.star, with its own names for their types. Only
 * those of particles and micrographs tell 4 from 5, and only then does that matter. */
static release release_of(const relion_call *call) {
    char *path = path_in(call->folder, "job_pipeline.star");
    FILE *stream = fopen(path, "r");
    free(path);
    if (!stream) {
        return RELION_5;
    }
    char *text = NULL;
    size_t capacity = 0;
    release found = RELION_5;
    if (getdelim(&text, &capacity, '\0', stream) > 0) {
        found = !strstr(text, "_rlnPipeLineNodeTypeLabel") ? RELION_3
                : strstr(text, "ParticlesData.star") || strstr(text, "MicrographsData.star")
                    ? RELION_4
                    : RELION_5;
    }
    free(text);
    fclose(stream);
    return found;
}

/* Every release reads the column that it knows, but 3.1 would warn of the labels. */
static bool print_nodes(const relion_job *done, release reader, FILE *stream) {
    fprintf(stream,
            "data_output_nodes\n\nloop_\n_rlnPipeLineNodeName #1\n_rlnPipeLineNodeType #2\n%s",
            reader == RELION_3 ? "" : "_rlnPipeLineNodeTypeLabel #3\n");
    for (int i = 0; i < done->node_count; i++) {
        const char *path = done->nodes[i].path, *quote = crk_star_quote(path);
        const node_type type = done->nodes[i].type;
        if (!quote) {
            return FAIL("%s cannot hold the name %s, for its line break or its quotes; give "
                        "another --o",
                        node_table, path);
        }
        if (access(path, F_OK) != 0) {
            continue; /* select writes no table of rejected rows if it has none */
        }
        fprintf(stream, "%s%s%s %d", quote, path, quote, types[type].number);
        if (reader != RELION_3) {
            fprintf(stream, " %s", reader == RELION_4 ? types[type].label_4 : types[type].label_5);
        }
        fputc('\n', stream);
    }
    return true;
}

bool write_nodes(const relion_call *call, const relion_job *done) {
    char *path = path_in(call->folder, node_table);
    crk_output *table = NULL;
    const bool ok = create_output(&table, path) &&
                    print_nodes(done, release_of(call), crk_output_stream(table)) &&
                    succeeded(crk_output_commit(table));
    close_output(table);
    free(path);
    return ok;
}
