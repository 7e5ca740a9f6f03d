/* cryoSPARC tables in and out. Each job is compared with the same job on a STAR file. */
#include <signal.h>

#include "tests/cli/images.h"
#include "tests/io/cs_table.h"

enum { ROWS = PROJECT_STACKS * PROJECT_IMAGES };

/* Writes the particles of make_project() as twin.star and as J2/in.cs, with CTFs and two groups.
 * J3 has them as a job leaves them: in two files, whose rows are in opposite orders. */
static void make_tables(void) {
    make_project();
    shell("mkdir J2 J3");
    cs_row rows[ROWS], reversed[ROWS];
    const char *twin = "data_\nloop_\n_rlnImageName\n_rlnOpticsGroup\n_rlnAnglePsiPrior\n"
                       "_rlnDefocusU\n_rlnDefocusV\n_rlnDefocusAngle\n_rlnVoltage\n"
                       "_rlnSphericalAberration\n_rlnAmplitudeContrast\n";
    for (int i = 0; i < ROWS; i++) {
        const char *stack = text_of("in/%d.mrcs", i % PROJECT_STACKS);
        cs_row row = cs_particle(1000 - (uint64_t)i, stack,
                                 (uint32_t)(PROJECT_IMAGES - 1 - i / PROJECT_STACKS));
        row.group = 1 + (uint32_t)i % 2;
        row.angle = row.filament_pose = (float)i / 16;
        row.defocus[0] += 100 * (float)i;
        rows[i] = reversed[ROWS - 1 - i] = row;
        const double degrees = (double)row.angle * (180 / M_PI);
        twin = text_of("%s%u@%s %u %.17g %d 8000 %.17g 300 %.17g %.17g\n", twin, row.index + 1,
                       stack, row.group, -degrees, 9000 + 100 * i, degrees, (double)row.aberration,
                       (double)row.contrast);
    }
    write_text("twin.star", twin);
    put_cs("J2/in.cs", CS_ALL, rows, ROWS);
    put_cs("J3/particles.cs", CS_BLOB, rows, ROWS);
    put_cs("J3/J3_passthrough_particles.cs", CS_ALL & ~CS_BLOB, reversed, ROWS);
}

static void set_up(void) {
    enter_scratch();
    make_tables();
}

TestSuite(cryosparc, .init = set_up, .fini = leave_scratch);

#define STEPS "--phase-flip --whiten --resize 24 --invert " RANDOM_STEPS
#define FINISHED "p.cs\np.csg\np_0.mrcs\np_1.mrcs\np_2.mrcs\np_3.mrcs\np_4.mrcs\n"

Test(cryosparc, the_pixels_are_those_of_the_star_twin) {
    static const char *const jobs[] = {STEPS, "--tube-diameter 20"};
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++) {
        succeeds("process twin.star star/p.star %s", jobs[i]);
        const ran run = succeeds("process J2/in.cs out/p.cs --verify %s", jobs[i]);
        expect_same_particles("star/p.star", "out/p.cs");
        cr_expect_eq(strstr(run.err, "filament_pose") != NULL, i == 1, "%s", run.err);
    }
    cr_expect_str_eq(shell("LC_ALL=C ls -A out").out, FINISHED);
    succeeds("process twin.star a.mrcs --premultiply-ctf");
    succeeds("process J2/in.cs b.mrcs --premultiply-ctf");
    expect_same(load("a.mrcs"), load("b.mrcs"));
}

Test(cryosparc, spectrum_and_background_are_those_of_the_star_twin) {
    cr_expect_str_eq(succeeds("spectrum J2/in.cs").out, succeeds("spectrum twin.star").out);
    const char *twin = succeeds("background twin.star").out;
    cr_expect_str_eq(shell("cryokern background J2/in.cs | sed s,J2/../,,").out, twin);
}

Test(cryosparc, an_output_can_be_moved_and_says_what_it_holds) {
    succeeds("process J2/in.cs out/p.cs --resize 16 --window 12");
    shell("mv out elsewhere; rm -r in");
    const char *facts = succeeds("info elsewhere/p.cs --json").out;
    cr_expect_str_eq(string_at(facts, "format"), "cryoSPARC");
    cr_expect(number_at(facts, "pixel_size") == 4 && number_at(facts, "shape.0") == 12 &&
              number_at(facts, "rows") == ROWS && number_at(facts, "optics_groups") == 2);
    expect_words(read_text("elsewhere/p.csg"), "'>p.cs'|num_items: 40|particle.filament");
}

Test(cryosparc, a_jobs_two_files_become_one) {
    succeeds("process J2/in.cs a/p.cs " STEPS);
    expect_words(succeeds("process J3/particles.cs b/p.cs " STEPS).err, "joined to J3/J3_pass");
    shell("mv J3/J3_passthrough_particles.cs J3/more.cs");
    fails("J3/particles.cs|ctf/df1_A|--passthrough", "process J3/particles.cs c/p.cs " STEPS);
    fails("row 1|filament/filament_pose|--tube-psi",
          "process J3/particles.cs c/p.cs --tube-diameter 20");
    succeeds("process J3/particles.cs c/p.cs --passthrough J3/more.cs " STEPS);
    cr_expect_eq(shell("cmp a/p.cs b/p.cs && cmp a/p.cs c/p.cs").status, 0);
    expect_same_particles("a/p.cs", "c/p.cs");
    expect_words(succeeds("info J3/more.cs --passthrough J3/particles.cs").out,
                 "passthrough      J3/particles.cs|exposure groups  2");
    fails("J3/more.cs|same file",
          "process J3/particles.cs c/p.cs --passthrough J3/more.cs --report J3/more.cs");
}

Test(cryosparc, shards_and_a_resumed_run_end_as_an_unbroken_one) {
    succeeds("process J2/in.cs whole/p.cs " RANDOM_STEPS);
    succeeds("process J2/in.cs shards/p.cs --shard 1/2 " RANDOM_STEPS);
    cr_expect(!exists("shards/p.cs") && !exists("shards/p.csg"));
    succeeds("process J2/in.cs shards/p.cs --shard 2/2 " RANDOM_STEPS);
    cr_expect_eq(shell("diff -r whole shards").status, 0);

    succeeds("process J2/in.cs out/p.cs --invert");
    shell("cp -r out before");
    const pid_t process =
        start_held(3 * PROJECT_IMAGES, "process J2/in.cs out/p.cs --threads 1 " RANDOM_STEPS);
    kill(process, SIGKILL);
    await(process);
    cr_expect_eq(shell("for f in before/*; do cmp $f out/${f#*/} || exit; done").status, 0);
    write_text("out/p.csg.0123456789ab.partial", "of a kill at the very end");
    succeeds("process J2/in.cs out/p.cs --resume --report r.json " RANDOM_STEPS);
    cr_expect_eq(number_at(read_text("r.json"), "images_kept"), 3 * PROJECT_IMAGES);
    cr_expect_eq(shell("diff -r whole out").status, 0);
}

/* The suite of test_mpi.c sets up Open MPI, and is the one that `make check-mpi` runs. */
Test(mpi, ranks_write_the_same_cryosparc_table) {
    need_mpi();
    make_tables();
    succeeds("process J3/particles.cs one/p.cs " STEPS);
    const ran run = shell("mpirun --oversubscribe -n 2 \"$CRYOKERN_MPI_TOOL\" process "
                          "J3/particles.cs many/p.cs " STEPS " </dev/null");
    cr_assert_eq(run.status, 0, "%s", run.err);
    cr_expect_eq(shell("diff -r one many").status, 0);
}

Test(cryosparc, refusals_name_the_way_out) {
    fails("J2/in.cs|csparc2star.py", "process J2/in.cs out/p.star");
    fails("twin.star|Import Particle Stack", "process twin.star out/p.cs");
    is_misuse("p.cs|needs one as the input", "process in/0.mrcs p.cs");
    is_misuse("--passthrough|.cs", "info twin.star --passthrough J2/in.cs");
    is_misuse("--premultiply-ctf|csparc2star.py", "process J2/in.cs p.cs --premultiply-ctf");
    is_misuse("csparc2star.py", "extract m.star p.star --box 32 --reextract J2/in.cs");
    is_misuse("csparc2star.py", "extract m.star p.cs --box 32 --coord-suffix .txt");
    is_misuse("extract has no option --passthrough", "extract m.star p.star --passthrough a.cs");
    fails("p.csg|same file", "process J2/in.cs p.cs --report p.csg");
    write_text("J2/job.csg", "results:\n  blob:\n    metafile: '>in.cs'\n");
    fails("J2/job.csg|does not describe", "process J2/in.cs J2/job.cs");
    fails("J2/job.csg|the .cs file", "select J2/job.csg good.cs");
    is_misuse("p.csg|name the output .cs", "process J2/in.cs p.csg");
}

Test(cryosparc, warnings_suit_a_user_of_cryosparc) {
    static const char *const jobs[][2] = {
        {"J2/in.cs a/p.cs --normalize --mask-diameter 40", "flat mask|--mask-fill noise"},
        {"J2/in.cs a/p.cs --phase-flip", "cryoSPARC would correct|leave out --phase-flip"},
        {"J2/in.cs p.mrcs --premultiply-ctf", "csparc2star.py"},
        {"J2/noise.cs b/p.cs --resize 8", "no pixel size|b/p.cs|deviation of|add --normalize"}};
    succeeds("simulate made.mrcs --box 32 --count 1 --noise 9");
    succeeds("process made.mrcs made_1.mrcs --normalize");
    images noise = load("made_1.mrcs");
    noise.pixel_size = 0;
    save("noise.mrcs", noise);
    cs_row row = cs_particle(1, "noise.mrcs", 0);
    row.pixel_size = 0;
    put_cs("J2/noise.cs", CS_ALL, &row, 1);
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++) {
        const char *warnings = succeeds("process %s", jobs[i][0]).err;
        expect_words(warnings, jobs[i][1]);
        cr_expect_null(strstr(warnings, "relion_refine"), "%s", warnings);
    }
}

Test(cryosparc, the_stacks_of_a_renamed_output_are_not_replaced) {
    succeeds("process J2/in.cs out/p.cs");
    shell("mv out/p.cs out/kept.cs");
    fails("out/p_0.mrcs|out/kept.cs", "process J2/in.cs out/p.cs --invert");
}
