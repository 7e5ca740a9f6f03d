/* cryokern extract, and the CTF steps. */
#include <png.h>

#include "tests/cli/images.h"

SCRATCH_SUITE(extract);

#define JOB "extract m.star %s --coord-suffix .txt --box 32 "
#define ALL_STEPS                                                                                  \
    "--phase-flip --ctf-box 40 --whiten --resize 24 --normalize --white-dust 3 --mask-diameter "   \
    "40 --mask-fill colored"

static int64_t clamp(int64_t index, int64_t side) {
    return index < 0 ? 0 : index >= side ? side - 1 : index;
}

Test(extract, boxes_are_cut_and_edge_pixels_repeat) {
    make_micrographs();
    write_text("mics/0_p.star",
               "data_\nloop_\n_rlnCoordinateX\n_rlnCoordinateY\n1.9 50.9\n60 -2.5\n40 30\n");
    const ran run =
        succeeds("extract m.star p.star --coord-suffix _p.star --box 6 --report r.json");
    const images micrograph = load("mics/0.mrc"), boxes = load("p_0.mrcs");
    const int64_t centres[][2] = {{1, 50}, {60, -2}, {40, 30}};
    cr_assert(boxes.count == 3 && boxes.shape.nx == 6 && boxes.pixel_size == 2);
    for (int64_t i = 0; i < pixel_count(boxes); i++) {
        const int64_t *centre = centres[i / 36];
        cr_assert_eq(boxes.pixels[i], *pixel_of(micrograph, 0, clamp(centre[0] - 3 + i % 6, 96),
                                                clamp(centre[1] - 3 + i / 6 % 6, 80)));
    }
    expect_words(read_text("p.star"), "\n1.9 50.9 000001@p_0.mrcs mics/0.mrc 1 ");
    expect_words(run.out,
                 "3 images in 1 micrograph|5 micrographs without coordinates|2 images partly off");
    const char *report = read_text("r.json");
    cr_expect_eq(number_at(report, "extraction.boxes_over_border"), 2);
    cr_expect_eq(number_at(report, "extraction.micrographs_without_coordinates"), 5);
    cr_expect_eq(number_at(report, "steps.0.coverage.outside"), 2 * 6 + 5 * 6);
    cr_expect(json_is_true(json_at(report, "spot_check.passed")));
}

Test(extract, equals_cutting_and_then_processing) {
    make_micrographs();
    succeeds(JOB "--backend reference", "raw.star");
    succeeds("process raw.star two.star --backend reference --whiten --resize 24 " RANDOM_STEPS);
    succeeds(JOB "--backend reference --whiten --resize 24 " RANDOM_STEPS, "one.star");
    expect_same_particles("one.star", "two.star");
    const char *facts = succeeds("info one.star --json").out;
    cr_expect_eq(number_at(facts, "shape.0"), 24);
    expect_near(number_at(facts, "pixel_size"), 2 * 32 / 24.0, 1e-6);
    succeeds("extract m.star again.star --reextract one.star --box 32 --backend reference");
    expect_same_particles("again.star", "raw.star");
}

static void run_all_steps(const char *backend) {
    make_micrographs();
    succeeds(JOB "%s --threads 1 --verify --report r.json " ALL_STEPS, "one.star", backend);
    cr_expect_eq(number_at(read_text("r.json"), "verify.images"), MICROGRAPHS * MICROGRAPH_BOXES);
    cr_expect_gt(number_at(read_text("r.json"), "verify.error"), 0);
    succeeds(JOB "%s --threads 7 --preview p.png " ALL_STEPS, "many.star", backend);
    expect_same_particles("one.star", "many.star");
    for (int shard = 1; shard <= 3; shard++) {
        cr_expect_not(exists("shards.star"));
        succeeds(JOB "%s --shard %d/3 " ALL_STEPS, "shards.star", backend, shard);
    }
    expect_same_particles("one.star", "shards.star");
    succeeds(JOB "%s --premultiply-ctf --float16 --verify", "half.star", backend);
    expect_words(succeeds("info half_0.mrcs").out, "float16");
}

Test(extract, threads_and_shards_change_no_pixel) {
    run_all_steps("--backend cpu");
}

Test(extract, on_a_gpu) {
    need_gpu();
    run_all_steps("--backend cuda");
}

Test(extract, with_the_plain_kernels) {
    need_gpu();
    run_all_steps("--plain");
}

/* On the CPU a box within its micrograph gets its CTF and resize in one pair of transforms. */
Test(extract, inner_boxes_agree_with_the_steps_in_their_order) {
    make_micrographs();
    succeeds(JOB "--phase-flip --resize 20 --backend cpu --report r.json", "a.star");
    succeeds(JOB "--phase-flip --resize 20 --backend reference", "b.star");
    const images ours = load("a_1.mrcs"), exact = load("b_1.mrcs");
    for (int64_t i = 0; i < pixel_count(exact); i++) {
        expect_near(ours.pixels[i], exact.pixels[i], 1e-5 * 5);
    }
    const char *report = read_text("r.json");
    cr_expect_geq(number_at(report, "spot_check.images"), 2);
    cr_expect_eq(number_at(report, "steps.1.coverage.inside"),
                 MICROGRAPHS * MICROGRAPH_BOXES * 32 * 17);
}

static double kept_after(const char *change, const char *steps) {
    cr_assert_eq(shell("%s", change).status, 0);
    succeeds(JOB "--resume --report r.json %s", "p.star", steps);
    return number_at(read_text("r.json"), "images_kept") / MICROGRAPH_BOXES;
}

Test(extract, resuming_redoes_what_has_changed) {
    make_micrographs();
    cr_expect_eq(kept_after("true", "--phase-flip"), 0);
    cr_expect_eq(kept_after("rm p_3.mrcs p.star", "--phase-flip"), MICROGRAPHS - 1);
    cr_expect_eq(kept_after("sed -i '1s/.*/50 50/' mics/1.txt", "--phase-flip"), MICROGRAPHS - 1);
    cr_expect_eq(kept_after("sed -i 's/ 12000 / 12001 /' m.star", "--phase-flip"), MICROGRAPHS - 1);
    cr_expect_eq(kept_after("true", "--phase-flip --intact-first-peak"), 0);
    cr_expect_eq(kept_after("true", "--whiten"), 0);
    cr_expect_eq(kept_after("true", "--whiten"), MICROGRAPHS);
    /* One box moves the spectrum of its whole sample. */
    cr_expect_eq(kept_after("sed -i '1s/.*/51 50/' mics/1.txt", "--whiten"), 0);
    cr_expect_eq(kept_after("true", "--whiten --mask-edge 3"), 0);
}

Test(extract, a_wrong_pixel_is_caught) {
    make_micrographs();
    const ran run = shell("HOOK=nudge HOOK_IMAGE=%d hooked " JOB "--threads 1 --normalize",
                          MICROGRAPH_BOXES - 1, "p.star");
    cr_expect_eq(run.status, 1);
    expect_words(run.err, "box 9 of mics/0.mrc (line 9 of mics/0.txt)|spot check");
    expect_words(
        shell("HOOK=nudge HOOK_IMAGE=20 hooked " JOB "--phase-flip --verify", "p.star").err,
        "mics/2.mrc|--verify");
    cr_expect_not(exists("p.star"));
}

Test(extract, faults_are_found_before_any_work) {
    make_micrographs();
    fails("mics/0.txt|same file", JOB "--report mics/0.txt", "p.star");
    succeeds(JOB, "p.star");
    fails("p.star|same file", "extract m.star p.star --reextract p.star --box 32");
    fails("p.star|_rlnOriginXAngst",
          "extract m.star q.star --reextract p.star --box 32 --recenter");
    fails("m.star names micrographs|cryokern extract", "process m.star q.star");
    fails("p.star|--reextract", "extract p.star q.star --coord-suffix .txt --box 32");
    fails("mics/0.box is missing|--coord-suffix",
          "extract m.star q.star --coord-suffix .box --box 32");
    fails("--box|memory", "extract m.star q.star --coord-suffix .txt --box 1000000");
    shell("printf '112 40\\n40 -16\\n111 95\\n' >>mics/5.txt");
    fails("mics/5.txt, line 10|96 x 80|mics/5.mrc|2 of all 57", JOB, "out/q.star");
    cr_expect_not(exists("out"));
    shell("rm mics/5.mrc");
    const ran run = succeeds(JOB, "q.star");
    expect_words(run.err, "mics/5.mrc");
    expect_words(run.out, "1 micrograph not found");
}

Test(extract, flags_that_do_not_go_together) {
    is_misuse("--box", "extract m.star p.star --coords c.star");
    is_misuse("even", "extract m.star p.star --coords c.star --box 33");
    is_misuse("one of", "extract m.star p.star --box 32");
    is_misuse("one of", JOB "--coords c.star", "p.star");
    is_misuse(".star", JOB, "p.mrcs");
    is_misuse("--ctf-box|no smaller", JOB "--phase-flip --ctf-box 30", "p.star");
    is_misuse("contradict", JOB "--phase-flip --premultiply-ctf", "p.star");
    is_misuse("--reextract", JOB "--recenter", "p.star");
    is_misuse("X,Y,Z", JOB "--recenter-at 1,2", "p.star");
    is_misuse("STAR", "process in.mrcs out.mrcs --phase-flip");
    is_misuse("--bg-diameter", "process in.mrcs out.mrcs --whiten --tube-diameter 20");
}

Test(extract, a_micrograph_with_a_nan) {
    make_micrographs();
    const images spoilt = load("mics/4.mrc");
    *pixel_of(spoilt, 0, 40, 30) = NAN;
    save("mics/4.mrc", spoilt);
    for (int flips = 0; flips < 2; flips++) {
        const char *flag = flips ? "--phase-flip" : "";
        const ran run = shell("cryokern " JOB "--threads 5 %s", "p.star", flag);
        cr_expect_eq(run.status, 1);
        expect_words(run.err, "mics/4.mrc holds a NaN|x = 40, y = 30|--replace-nonfinite");
        cr_expect_not(exists("p.star"));
        expect_words(succeeds(JOB "--replace-nonfinite mean --verify %s", "q.star", flag).out,
                     "1 pixel replaced");
    }
}

Test(extract, a_tiff_micrograph_gives_the_same_boxes) {
    make_micrographs();
    succeeds(JOB, "a.star");
    shell("cryokern process mics/2.mrc mics/2.tif; gzip mics/3.mrc; sed -i 's/2.mrc/2.tif/; "
          "s/3.mrc/&.gz/' m.star");
    cr_expect_str_empty(succeeds(JOB, "b.star").err);
    expect_same_particles("a.star", "b.star");
}

Test(extract, memory_is_a_few_micrographs) {
    enum { KILOBYTES = 1024 * 1024 * 4 / 1024, COUNT = 24 };
    save("0.mrc", pattern((crk_shape){1024, 1024, 1}, 1, 2));
    shell("printf 'data_optics\\n_rlnOpticsGroup 1\\n_rlnMicrographPixelSize 2\\ndata_\\nloop_\\n"
          "_rlnMicrographName\\n0.mrc\\n' >m.star; seq 100 20 900 | sed 's/$/ 500/' >0.txt");
    const long one = succeeds(JOB "--backend cpu --threads 12", "a.star").peak_kilobytes;
    shell("for i in $(seq %d); do ln 0.mrc $i.mrc; ln 0.txt $i.txt; echo $i.mrc; done >>m.star",
          COUNT);
    const long many = succeeds(JOB "--backend cpu --threads 12", "b.star").peak_kilobytes;
#ifndef WITH_ADDRESS_SANITIZER
    cr_expect_lt(many, one + 8 * KILOBYTES);
#endif
    cr_expect(one > 0 && many > 0 && exists("b_24.mrcs"));
}

Test(extract, the_preview_draws_the_boxes_with_y_upwards) {
    make_micrographs();
    write_text("mics/0.txt", "24 20\n");
    succeeds(JOB "--preview p.png", "p.star");
    png_image png = {.version = PNG_IMAGE_VERSION};
    cr_assert(png_image_begin_read_from_file(&png, "p.png"));
    png.format = PNG_FORMAT_RGB;
    uint8_t *dots = keep(malloc(PNG_IMAGE_SIZE(png)));
    cr_assert(png_image_finish_read(&png, NULL, dots, 0, NULL));
    const double zoom = (png.width - 8) / 96.0;
    double count = 0, x = 0, y = 0;
    for (size_t row = 0; row < (size_t)(80 * zoom); row++) {
        for (size_t column = 0; column < png.width; column++) {
            const uint8_t *dot = dots + 3 * (row * png.width + column);
            const bool yellow = dot[0] > dot[2] + 50;
            count += yellow;
            x += yellow * ((double)column - 4) / zoom;
            y += yellow * (80 - ((double)row - 4) / zoom);
        }
    }
    expect_near(count / zoom, 4 * 32, 2);
    expect_near(x / count, 24, 0.3);
    expect_near(y / count, 20, 0.3);
}

/* The image and CTF of the worked example. */
Test(extract, process_takes_each_rows_ctf) {
    save("in.mrcs", pattern((crk_shape){32, 32, 1}, 1, 1.5));
    write_text("in.star", "data_optics\nloop_\n_rlnOpticsGroup\n_rlnImagePixelSize\n_rlnVoltage\n"
                          "_rlnSphericalAberration\n_rlnAmplitudeContrast\n1 1.5 300 2.7 0.1\n"
                          "data_particles\nloop_\n_rlnImageName\n_rlnDefocusU\n_rlnDefocusV\n"
                          "_rlnDefocusAngle\n_rlnCtfScalefactor\n1@in.mrcs 9000 9000 0 0\n"
                          "1@in.mrcs 20000 19000 30 1\n");
    expect_words(succeeds("process in.star f.star --phase-flip --verify").err,
                 "--ctf_phase_flipped");
    expect_near(*pixel_of(load("f_in.mrcs"), 1, 5, 3), 10.442576, 1e-4);
    fails("in.star, line 16|_rlnCtfScalefactor", "process in.star m.star --premultiply-ctf");
    shell("sed -i 's/ 0 0$/ 0 1/' in.star");
    succeeds("process in.star m.star --premultiply-ctf --verify");
    expect_near(*pixel_of(load("m_in.mrcs"), 1, 5, 3), 0.174613, 1e-4);
    expect_words(read_text("m.star"), "_rlnCtfDataAreCtfPremultiplied #6\n1 1.5 300 2.7 0.1 1\n");
    fails("m.star|_rlnCtfDataAreCtfPremultiplied", "process m.star again.star --premultiply-ctf");
    fails("m.star|_rlnCtfDataAreCtfPremultiplied", "process m.star again.star --phase-flip");
    expect_words(succeeds("process in.star m.mrcs --premultiply-ctf").err,
                 "m.mrcs is premultiplied");
    make_project();
    fails("in.star has no _rlnDefocusU", "process in.star p.star --phase-flip");
}

static void expect_mean_particle(const char *backend) {
    need_samples();
    succeeds("extract \"$DATA\"/betagal_micrographs.star p.star --coord-suffix _pick.star --box 48 "
             "--normalize --bg-diameter 36px --verify --backend %s",
             backend);
    const images particles = load("p_betagal_bin4.mrcs");
    cr_assert_eq(particles.count, 629);
    double sum = 0, count = 0;
    for (int64_t i = 0; i < pixel_count(particles); i++) {
        const int64_t x = i % 48 - 24, y = i / 48 % 48 - 24;
        sum += x * x + y * y < 36 ? particles.pixels[i] : 0;
        count += x * x + y * y < 36;
    }
    expect_near(sum / count, -1.61, 0.005);
}

Test(extract, the_mean_particle_of_a_real_micrograph) {
    expect_mean_particle("cpu");
}

Test(extract, a_real_micrograph_on_a_gpu) {
    need_gpu();
    expect_mean_particle("cuda");
}
