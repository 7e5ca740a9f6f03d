/* The main job on real particles and maps, on the CPU and on a GPU. */
#include "tests/cli/images.h"

SCRATCH_SUITE(samples);

static void run_verified(const char *backend, bool plain, const char *const *jobs, size_t count) {
    for (size_t i = 0; i < count; i++) {
        succeeds("%s --backend %s %s --verify --report r.json", jobs[i], backend,
                 plain ? "--plain" : "");
        const char *report = read_text("r.json");
        cr_expect_str_eq(string_at(report, "backend"), backend);
        cr_expect_eq(json_is_true(json_at(report, "plain_kernels")), plain);
        cr_expect_eq(number_at(report, "verify.images"), number_at(report, "images"));
        cr_expect_gt(number_at(report, "verify.error"), 0, "%s compared nothing", jobs[i]);
    }
}

static void run_real_jobs(const char *backend, bool plain) {
    static const char *const jobs[] = {
        "process \"$DATA\"/sample.mrcs o.mrcs --angpix 1.338 --lowpass 8A --mask-diameter 200A",
        "process \"$DATA\"/emd_1832.map o.mrc --lowpass 20A --mask-diameter 250A",
        "process \"$DATA\"/14pf_MT.tif o.tif --lowpass 50A --mask-diameter 70px",
        "process \"$DATA\"/OneImage.mrc o.mrc --lowpass 11px --normalize --black-dust 3",
        "process \"$DATA\"/rln_proj_65.star o.star --resize 32 --normalize --mask-diameter 26px",
        "process \"$DATA\"/empiar_10076_7.star o.star --resize 128 --normalize --invert",
        "make-mask \"$DATA\"/emd_1832.map o.mrc --lowpass 30 --threshold 0.3 --extend 3 --edge 6"};
    need_samples();
    run_verified(backend, plain, jobs, sizeof jobs / sizeof *jobs);
}

Test(samples, on_the_cpu) {
    run_real_jobs("cpu", false);
}

Test(samples, on_a_gpu) {
    need_gpu();
    run_real_jobs("cuda", false);
}

Test(samples, with_the_plain_kernels) {
    need_gpu();
    run_real_jobs("cuda", true);
}

Test(samples, a_map_stays_where_it_was) {
    need_samples();
    succeeds("process \"$DATA\"/emd_1832.map o.mrc --resize 32");
    const char *facts = succeeds("info o.mrc --json").out;
    expect_near(number_at(facts, "pixel_size"), 11.4, 1e-5);
    expect_near(number_at(facts, "start.0") * 11.4 + number_at(facts, "origin.0"), -32 * 5.7, 1e-3);
}

Test(samples, doubtful_files_are_refused) {
    need_samples();
    fails("00256_Ribosomes|66560", "process \"$DATA\"/00256_Ribosomes_1.70A.mrcs o.mrcs");
    fails("--angpix", "process \"$DATA\"/OneImage.mrc o.mrc --lowpass 20");
    fails("EMD-3001.map", "process \"$DATA\"/EMD-3001.map o.mrc --mask-diameter 20px");
}

Test(samples, simulated_on_a_gpu) {
    static const char *const jobs[] = {
        "process in.star o.star --resize 24 --tube-diameter 20 --normalize --preview p.png",
        ("process in.mrcs a.mrcs --threads 4 " RANDOM_STEPS),
        "make-mask in.mrc o.mrc --lowpass 10 --threshold 0.3 --extend 2 --edge 4"};
    need_gpu();
    make_project();
    succeeds("simulate in.mrcs --count 700 --box 64");
    succeeds("simulate in.mrc --volume --box 48");
    run_verified("cuda", false, jobs, sizeof jobs / sizeof *jobs);
    run_verified("cuda", true, jobs, 1);
    succeeds("process in.mrcs b.mrcs --backend cuda --threads 1 " RANDOM_STEPS);
    expect_same(load("a.mrcs"), load("b.mrcs"));
    expect_words(succeeds("background in.star --backend cuda").out, "\n40,in/4.mrcs,1,");
}
