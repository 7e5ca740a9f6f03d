// From C++, with files: normalises a stack a batch at a time, and writes its masked average.
// CMakeLists.txt builds it.
//
//     average particles.mrcs average.mrc
#include <cryokern_io.h>

#include <algorithm>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <vector>

namespace {

using Plan = std::unique_ptr<crk_plan, decltype(&crk_plan_destroy)>;
using Reader = std::unique_ptr<crk_reader, decltype(&crk_reader_close)>;
using Writer = std::unique_ptr<crk_writer, decltype(&crk_writer_close)>;

constexpr int64_t batch_images = 64;

void check(crk_status status) {
    if (status != CRK_OK) {
        throw std::runtime_error(crk_last_error());
    }
}

Plan make_plan(const crk_file_info &file, const std::vector<crk_step> &steps) {
    crk_options options = crk_default_options();
    options.expected_images = file.count;
    crk_plan *plan = nullptr;
    check(crk_plan_create(&plan, file.shape, steps.data(), steps.size(), &options));
    return {plan, crk_plan_destroy};
}

std::vector<float> average_of(crk_reader *reader, const crk_file_info &file, crk_plan *prepare) {
    const int64_t pixels = file.shape.nx * file.shape.ny * file.shape.nz;
    std::vector<float> images(std::min(batch_images, file.count) * pixels);
    std::vector<double> mean(pixels);
    for (int64_t first = 0; first < file.count; first += batch_images) {
        crk_batch batch =
            crk_batch_of(images.data(), images.data(), std::min(batch_images, file.count - first));
        batch.first_image = first;
        check(crk_reader_read(reader, first, batch.count, images.data()));
        check(crk_run(prepare, &batch));
        for (int64_t i = 0; i < batch.count * pixels; i++) {
            mean[i % pixels] += images[i] / static_cast<double>(file.count);
        }
    }
    return {mean.begin(), mean.end()};
}

void write_image(const char *path, const crk_file_info &file, const std::vector<float> &image) {
    crk_write_options options = crk_write_options_of(file.shape, 1);
    options.pixel_size = file.pixel_size;
    crk_writer *created = nullptr;
    check(crk_writer_create(&created, path, &options));
    const Writer writer(created, crk_writer_close);
    check(crk_writer_write(writer.get(), 0, 1, image.data()));
    check(crk_writer_commit(writer.get()));
}

void run(const char *input, const char *output) {
    if (crk_same_file(input, output)) {
        throw std::runtime_error("the output would replace the input");
    }
    crk_reader *opened = nullptr;
    check(crk_reader_open(&opened, input, nullptr));
    const Reader reader(opened, crk_reader_close);
    crk_file_info file{};
    file.size = sizeof file;
    check(crk_reader_info(reader.get(), &file));

    const double radius = 0.375 * static_cast<double>(file.shape.nx);
    const Plan prepare = make_plan(file, {crk_step_normalize(radius)});
    std::vector<float> average = average_of(reader.get(), file, prepare.get());
    check(crk_soft_mask(average.data(), file.shape, 1, radius, 5));
    write_image(output, file, average);

    crk_summary summary{};
    summary.size = sizeof summary;
    check(crk_plan_summary(prepare.get(), 0, &summary));
    std::cout << "averaged " << summary.images << " images, with " << summary.total.inside
              << " particle and " << summary.total.outside << " background pixels\n";
}

} // namespace

int main(int argc, char **argv) {
    if (argc != 3) {
        std::cerr << "usage: average STACK AVERAGE\n";
        return 2;
    }
    try {
        run(argv[1], argv[2]);
    } catch (const std::exception &error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
    return 0;
}
