/* The tool as RELION's External job. tests/peers/test_external_job.py has RELION itself call it. */
#include <signal.h>
#include <unistd.h>

#include "tests/cli/images.h"

SCRATCH_SUITE(relion_job);

/* Of RELION's markers and its request to abort, only the one of this ending may be in job/. */
static void expect_ending(const char *ending) {
    cr_expect_str_eq(shell("cd job && echo RELION_JOB_*").out,
                     text_of("RELION_JOB_EXIT_%s\n", ending));
    cr_expect_eq(exists("job/RELION_OUTPUT_NODES.star"), strcmp(ending, "SUCCESS") == 0);
    cr_expect_str_empty(shell("find job -name '*.part*' -o -name '.?*'").out);
}

static const char *nodes(void) {
    return shell("grep job/ job/RELION_OUTPUT_NODES.star").out;
}

Test(relion_job, parameters_are_the_flags_of_process) {
    make_project();
    succeeds("relion-job --o job/ --in_parts in.star --in_mask '' --bfactor -20 --normalize "
             "--invert Yes --no_ramp TRUE --float16 No --lowpass false ----mask-diameter 40 "
             "--mask_fill=noise --verify '' --report r.json --j 2 --pipeline_control job/");
    succeeds("process in.star p.star --bfactor -20 --normalize --invert --no-ramp "
             "--mask-diameter 40 --mask-fill noise");
    expect_same_particles("job/particles.star", "p.star");
    expect_ending("SUCCESS");
    cr_expect_eq(number_at(read_text("job/r.json"), "threads"), 2);
    cr_expect_eq(number_at(read_text("job/r.json"), "verify.images"), 40);

    succeeds("relion-job --threads 1 --report ./r.json --o job --in_parts in.star --j 2");
    cr_expect_eq(number_at(read_text("r.json"), "threads"), 1);
}

Test(relion_job, nodes_are_typed_as_the_calling_release_types_its_inputs) {
    static const char *const cases[][2] = {
        {"Type #2\nin.star 3", "3"},
        {"TypeLabel #2\nin.star ParticlesData.star.relion", "3 ParticlesData.star.relion"},
        {"TypeLabel #2\nin.star ParticleGroupMetadata.star.relion",
         "3 ParticleGroupMetadata.star.relion"}};
    make_project();
    shell("mkdir job");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        write_text("job/job_pipeline.star",
                   text_of("data_pipeline_nodes\nloop_\n_rlnPipeLineNodeName #1\n"
                           "_rlnPipeLineNode%s\n",
                           cases[i][0]));
        succeeds("relion-job --o job/ --in_parts in.star");
        cr_expect_str_eq(nodes(), text_of("job/particles.star %s\n", cases[i][1]));
    }
    succeeds("relion-job --o 'my job' --in_parts in.star");
    expect_words(read_text("my job/RELION_OUTPUT_NODES.star"), "\"my job/particles.star\" 3 ");
}

Test(relion_job, select_lists_its_rejected_rows_only_if_it_has_some) {
    const images input = pattern((crk_shape){16, 16, 1}, 3, 2);
    *pixel_of(input, 1, 0, 0) = NAN;
    save("in.mrcs", input);
    write_text("in.star", "data_\nloop_\n_rlnImageName\n1@in.mrcs\n2@in.mrcs\n3@in.mrcs\n");
    succeeds("relion-job select --o job/ --in_parts in.star --reasons why.csv --max_z 4");
    expect_words(nodes(), "job/particles.star 3|job/rejected.star 3");
    expect_words(read_text("job/why.csv"), "\n2,in.mrcs,2,1,nonfinite");
    succeeds("relion-job select --o job/ --in_parts in.star --replace_nonfinite mean");
    cr_expect_null(strstr(nodes(), "rejected"));
    succeeds("relion-job select --o job/ --in_parts in.star --rejected bad.star");
    expect_words(nodes(), "job/particles.star 3|job/bad.star 3");
}

Test(relion_job, maps_go_through_the_command_that_is_named) {
    succeeds("simulate run_half1.mrc --volume --box 32 --seed 1");
    succeeds("simulate run_half2.mrc --volume --box 32 --seed 2");
    succeeds("relion-job make-mask --o job/ --in_3dref run_half1.mrc --threshold auto");
    succeeds("make-mask run_half1.mrc mask.mrc --threshold auto");
    expect_same(load("job/mask.mrc"), load("mask.mrc"));
    cr_expect_str_eq(nodes(), "job/mask.mrc 7 Mask3D.mrc\n");

    succeeds("relion-job --o job/ --in_3dref run_half1.mrc --in_mask mask.mrc");
    succeeds("process run_half1.mrc masked.mrc --mask mask.mrc");
    expect_same(load("job/map.mrc"), load("masked.mrc"));
    cr_expect_str_eq(nodes(), "job/map.mrc 6 DensityMap.mrc\n");

    succeeds("relion-job postprocess --o job/ --in_3dref run_half2.mrc --mask auto");
    succeeds("postprocess run_half2.mrc run_half1.mrc post.mrc --mask auto");
    expect_same(load("job/postprocess_masked.mrc"), load("post_masked.mrc"));
    expect_words(nodes(), "postprocess.mrc 11|_masked.mrc 11|postprocess.star 14|_mask.mrc 7");
}

Test(relion_job, micrographs_are_extracted_from_each_kind_of_node) {
    make_micrographs();
    succeeds("extract m.star p.star --coord-suffix .txt --box 16");
    shell("mkdir Pick; cp -r mics Pick; echo m.star >Pick/coords_suffix.txt; rm mics/*.txt;"
          "printf 'data_\\nloop_\\n_rlnMicrographName\\n_rlnMicrographCoordinates\\n' >list.star;"
          "for i in 0 1 2 3 4 5; do echo mics/$i.mrc Pick/mics/$i.txt; done >>list.star");
    static const char *const sources[] = {"--in_coords Pick/coords_suffix.txt",
                                          "--in_coords list.star", "--in_parts p.star"};
    for (size_t i = 0; i < sizeof sources / sizeof *sources; i++) {
        succeeds("relion-job --o job%zu/ --in_mics m.star %s --box 16", i, sources[i]);
        expect_same_particles(text_of("job%zu/particles.star", i), "p.star");
    }
}

Test(relion_job, every_failure_leaves_its_marker_alone) {
    static const struct {
        int status;
        const char *arguments, *words;
    } cases[] = {
        {2, "--o job/", "process|--in_parts"},
        {2, "--o job/ --in_parts in.star --in_3dref a.mrc", "either"},
        {2, "--o job/ --in_parts in.star --in_movies a.star", "do not suit"},
        {2, "select --o job/ --in_parts in.cs", "in.cs|csparc2star.py|import"},
        {2, "make-mask --o job/ --in_parts in.star", "--in_3dref"},
        {2, "postprocess --o job/ --in_3dref half1/a.mrc", "half1/a.mrc|half2"},
        {2, "info --o job/ --in_parts in.star", "'info'|make-mask"},
        {2, "--lowpass 8 9 --o job/ --in_parts in.star", "'9'"},
        {2, "--o job/ --in_parts in.star --in_parts in.star", "twice"},
        {2, "--o job/ --in_parts in.star --lowpas 8", "did you mean --lowpass?"},
        {2, "--o job/ --in_parts in.star --lowpass --j 1", "--lowpass needs a value"},
        {2, "--o job/ --in_parts in.star --normalize maybe", "takes no value"},
        {1, "--o job/ --in_parts absent.star", "absent.star"},
        {2, "--o job/ --in_parts in.star --shard 1/2", "leave out --shard"},
        {2, "--o job/ --in_parts in.star --help", "and --help"},
    };
    make_project();
    succeeds("relion-job --o job/ --in_parts in.star");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const ran job = shell("cd job; touch RELION_JOB_EXIT_SUCCESS "
                              "RELION_JOB_EXIT_ABORTED RELION_OUTPUT_NODES.star; cd ..;"
                              "cryokern relion-job %s --backend cpu",
                              cases[i].arguments);
        cr_expect_eq(job.status, cases[i].status, "%s: %s", cases[i].arguments, job.err);
        expect_words(job.err, cases[i].words);
        expect_ending("FAILURE");
    }
    is_misuse("needs --o", "relion-job --in_parts in.star");
    fails("in.star/", "relion-job --o in.star --in_parts in.star");
}

Test(relion_job, a_crash_is_a_failure) {
    make_project();
    const ran job = shell("HOOK=kill HOOK_RENAME=1 hooked relion-job --o job --in_parts in.star");
    cr_expect_eq(job.status, 1);
    expect_words(job.err, "process was ended by a signal");
    cr_expect_str_eq(shell("cd job && echo RELION_*").out, "RELION_JOB_EXIT_FAILURE\n");
}

Test(relion_job, a_signal_stops_the_command_and_is_a_failure) {
    make_project();
    const pid_t job = start_held(3, "relion-job --o job --in_parts in.star --normalize");
    kill(job, SIGUSR1);
    const ran ended = await(job);
    cr_expect_eq(ended.status, 128 + SIGUSR1);
    expect_words(ended.err, "stopped by a signal");
    expect_ending("FAILURE");
}

Test(relion_job, a_request_to_abort_is_obeyed_during_the_run_or_before_it) {
    make_project();
    const pid_t job = start_held(3, "relion-job --o job --in_parts in.star --normalize");
    write_text("job/RELION_JOB_ABORT_NOW", "");
    cr_expect_eq(await(job).status, 1);
    expect_ending("ABORTED");

    write_text("job/RELION_JOB_ABORT_NOW", "");
    cr_expect_eq(shell("cryokern relion-job --o job --in_parts in.star").status, 1);
    expect_ending("ABORTED");
    cr_expect_not(exists("job/particles.star"));

    succeeds("relion-job --o job --in_parts in.star --normalize --resume");
    expect_ending("SUCCESS");
}
