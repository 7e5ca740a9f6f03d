/* The public sample files, against figures measured with mrcfile and tifffile. */
#include "tests/io/support.h"

IO_SUITE(samples);

#define STACK CRK_LAYOUT_STACK
#define VOLUME CRK_LAYOUT_VOLUME
#define F32 CRK_PIXEL_FLOAT32
#define U8 CRK_PIXEL_UINT8

static const struct figures {
    const char *name;
    crk_shape stored;
    crk_pixel_type type;
    crk_layout layout;
    double pixel_size, minimum, maximum, mean;
} images[] = {
    {"sample.mrcs", {200, 200, 17}, F32, STACK, 0, -7.641061, 4.233787, 0.0106444757},
    {"empiar_10076_7.mrc", {320, 320, 7}, F32, STACK, 0, -4.349505, 5.534544, -0.00343437067},
    {"relion31.mrcs", {256, 256, 5}, F32, STACK, 1, -4.38332, 4.400736, 0.0107661735},
    {"OneImage.mrc", {220, 220, 1}, F32, STACK, 0.0002441, 49377.58, 69967.71, 58968.8345},
    {"Unt_050_12.00A_000001.mrcs",
     {32, 32, 37},
     CRK_PIXEL_FLOAT16,
     STACK,
     12,
     -3.125,
     3.136719,
     -0.000859978396},
    {"rln_proj_65.mrcs", {65, 65, 5}, F32, STACK, 0, -0.004780051, 0.00900042, 8.93832969e-05},
    {"tilt_stack.mrc", {232, 240, 4}, F32, STACK, 0, 18, 117, 47.5620375},
    {"EMD-3001.map", {73, 43, 25}, F32, VOLUME, 0.4587, -0.368143, 0.7216102, 0.000532966682},
    {"EMD-3197.map", {20, 20, 20}, F32, VOLUME, 11.4, -4.133746, 5.576737, 0.783612034},
    {"emd_3197.map.gz", {20, 20, 20}, F32, VOLUME, 11.4, -4.133746, 5.576737, 0.783612034},
    {"emd_1832.map", {64, 64, 64}, F32, VOLUME, 5.7, -0.1593799, 2.05233, -0.00245379007},
    {"test_blob_detect.rec", {22, 32, 27}, CRK_PIXEL_INT8, VOLUME, 19.32, 19, 55, 36.5004735},
    {"test_image_membrane.rec",
     {16, 16, 16},
     CRK_PIXEL_INT16,
     VOLUME,
     19.73,
     -1656,
     2388,
     337.575195},
    {"HAADFscan.mrc", {16, 16, 1}, CRK_PIXEL_UINT16, STACK, 56.79, 3923, 9399, 6066.19922},
    {"KLH.tif", {760, 844, 1}, U8, STACK, 0, 38, 240, 121.809081},
    {"14pf_MT.tif", {84, 136, 44}, U8, STACK, 10.52, 0, 255, 113.525857},
    {"test_loading_image_saved_with_imageJ_stack.tif",
     {68, 68, 2},
     F32,
     STACK,
     1687,
     2866,
     3774,
     3335.38711},
    {"TVIPS_bin4.tif", {1024, 1024, 1}, U8, STACK, 14.21, 0, 255, 104.475662},
};

Test(samples, have_their_published_figures) {
    for (const struct figures *known = images; known < images + COUNT_OF(images); known++) {
        const loaded file = load(sample(known->name), NULL);
        cr_assert_arr_eq(&file.info.stored, &known->stored, sizeof(crk_shape), "%s", known->name);
        cr_assert(file.info.type == known->type && file.info.layout == known->layout, "%s",
                  known->name);
        NEAR(file.info.voxel_size[0], known->pixel_size, 5e-4 * known->pixel_size);
        double sum = 0, minimum = INFINITY, maximum = -INFINITY;
        for (int64_t i = 0; i < file.count; i++) {
            sum += file.pixels[i];
            minimum = fmin(minimum, file.pixels[i]);
            maximum = fmax(maximum, file.pixels[i]);
        }
        NEAR(minimum, known->minimum, 1e-6 * fabs(known->minimum));
        NEAR(maximum, known->maximum, 1e-6 * fabs(known->maximum));
        NEAR(sum / (double)file.count, known->mean, 1e-8 * fabs(known->mean));
        const bool guessed = strcmp(known->name, "empiar_10076_7.mrc") == 0;
        cr_assert_eq(crk_reader_warning(file.reader, 0) != NULL, guessed, "%s", known->name);
    }
}

Test(samples, the_cut_one_is_refused_with_both_sizes) {
    UNREADABLE(sample("00256_Ribosomes_1.70A.mrcs"), "722797568", "66560");
}

Test(samples, doubts_are_raised_only_when_they_matter) {
    crk_reader *tilts = inspect(sample("tilt_stack.mrc"), NULL).reader;
    OK(crk_reader_require(tilts, CRK_NEED_EVEN_GRID));
    REFUSED(crk_reader_require(tilts, CRK_NEED_LAYOUT), CRK_ERROR_FORMAT, "--stack", "--volume");
    REFUSED(crk_reader_require(inspect(sample("OneImage.mrc"), NULL).reader, CRK_NEED_PIXEL_SIZE),
            CRK_ERROR_FORMAT, "0.000244", "--angpix");
    REFUSED(crk_reader_require(inspect(sample("EMD-3001.map"), NULL).reader, CRK_NEED_EVEN_GRID),
            CRK_ERROR_FORMAT, "skewed", "94.3");
}

Test(samples, a_crystal_map_keeps_its_whole_header) {
    const char *path = sample("EMD-3001.map");
    const loaded map = load(path, NULL);
    (void)save("copy.mrc", WRITE_OPTIONS(.shape = map.info.shape, .count = 1, .like = map.reader),
               map.pixels);
    const header before = header_in(path), after = header_in("copy.mrc");
    cr_assert_arr_eq(before.words, after.words, MINIMUM * sizeof(int32_t));
    cr_assert(after.words[SPACE_GROUP] == 4 && after.words[EXTENDED] == 160);
    cr_assert_arr_eq(&after.words[EXTENDED_TYPE], "CCP4", 4);
    cr_assert_arr_eq(get_file(path, NULL) + 1024, get_file("copy.mrc", NULL) + 1024,
                     (size_t)size_of(path) - 1024);
}

Test(samples, star_files_find_their_stacks_and_pixel_sizes) {
    static const struct {
        const char *name, *block;
        int64_t rows, groups;
        double pixel_size;
    } stars[] = {{"sample_relion_data.star", "data_model_class_1", 17, 0, 1.338},
                 {"sample_particles_relion31.star", "data_particles", 17, 2, 1.4},
                 {"empiar_10076_7.star", "data_", 7, 0, 1.31},
                 {"relion31.star", "data_particles", 5, 1, 2.806},
                 {"rln_proj_65.star", "data_particles", 5, 0, 0}};
    for (size_t i = 0; i < COUNT_OF(stars); i++) {
        crk_star *star = NULL;
        crk_reader *reader = NULL;
        crk_star_info info = {.size = sizeof info};
        crk_file_info stack = {.size = sizeof stack};
        OK(crk_star_open(&star, sample(stars[i].name), NULL));
        OK(crk_star_get_info(star, &info));
        cr_assert_str_eq(info.block, stars[i].block);
        cr_assert(info.rows == stars[i].rows && info.stacks == 1 &&
                  info.optics_groups == stars[i].groups);
        OK(crk_star_open_stack(star, 0, NULL, &reader));
        crk_star_close(star);
        OK(crk_reader_info(reader, &stack));
        cr_assert(stack.count == stars[i].rows && crk_reader_warning(reader, 0) == NULL);
        NEAR(stack.pixel_size, stars[i].pixel_size, 1e-4);
        crk_reader_close(reader);
    }
}
