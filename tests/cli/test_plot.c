/* Plots and EMDB's XML, as an XML parser reads them. */
#include <stdlib.h>

#include "tests/cli/images.h"

SCRATCH_SUITE(plot);

/* The file must be well formed. */
static const char *xpath(const char *file, const char *query) {
    need_xmllint();
    const ran found =
        shell("sed \"s/ xmlns='[^']*'//\" %s | xmllint --xpath \"%s\" -", file, query);
    cr_assert_eq(found.status, 0, "%s in %s: %s", query, file, found.err);
    return found.out;
}

static double number(const char *file, const char *query) {
    return strtod(xpath(file, text_of("string(%s)", query)), NULL);
}

static const char *path_of(const char *label) {
    return xpath("p.svg", text_of("string(//path[title='%s']/@d)", label));
}

typedef struct point {
    double x, y;
} point;

static point point_of(const char *path, int index) {
    char *at = (char *)path;
    point found = {NAN, NAN};
    for (int i = 0; i <= index; i++) {
        cr_assert(*at == 'M' || *at == 'L', "no point %d in %s", index, path);
        found.x = strtod(at + 1, &at);
        found.y = strtod(at, &at);
    }
    return found;
}

/* Of the first text that reads so, in one of the charts. */
static point label_at(int chart, const char *text) {
    const char *label = text_of("/svg/g[%d]/text[.='%s']", chart, text);
    return (point){number("p.svg", text_of("%s/@x", label)),
                   number("p.svg", text_of("%s/@y", label)) - 4.5};
}

static void make_halves(void) {
    shell("for s in 1 2; do cryokern simulate h$s.mrc --volume --box 40 --angpix 1.5 --bfactor 120 "
          "--noise 0.04 --seed $s; done");
}

Test(plot, the_curves_lie_where_the_axes_say) {
    make_halves();
    succeeds(
        "postprocess h1.mrc h2.mrc p.mrc --mask auto --bfactor auto --plot p.svg --report r.json");
    const double resolution = number_at(read_text("r.json"), "resolution");
    const double bfactor = number_at(read_text("r.json"), "bfactor");
    expect_words(xpath("p.svg", "string(/)"),
                 text_of("Resolution (Å)|mask: fine|Corrected|Unmasked|Masked|Phase-randomised|"
                         "B = −%.1f Å²|Fit|FSC-weighted|Sharpened",
                         -bfactor));
    const double zero = label_at(1, "0").y, one = label_at(1, "1").y, at_5 = label_at(1, "5").x;
    expect_near(label_at(1, "0.143").y, zero + 0.143 * (one - zero), 0.2);
    expect_near(label_at(1, text_of("%.2f Å", resolution)).x, at_5 * 5 / resolution, 0.2);
    cr_expect_eq(number("p_fsc.xml", "count(/fsc/coordinate)"), 21);
    const char *corrected = path_of("Corrected");
    for (int i = 0; i <= 20; i += 4) {
        const double fsc =
            strtod(shell("awk 'NF == 7 && $1 == %d { print $4 }' p.star", i).out, NULL);
        expect_near(number("p_fsc.xml", text_of("//coordinate[%d]/x", i + 1)), i / 60.0, 1e-8);
        expect_near(number("p_fsc.xml", text_of("//coordinate[%d]/y", i + 1)), fsc, 0);
        expect_near(point_of(corrected, i).x, at_5 * 5 * i / 60, 0.2);
        expect_near(point_of(corrected, i).y, zero + fsc * (one - zero), 0.2);
    }
    const point from = point_of(path_of("Fit"), 0), to = point_of(path_of("Fit"), 8);
    const double per_square = label_at(2, "5").x * 25;
    const double per_log = label_at(2, "−7").y - label_at(2, "−8").y;
    expect_near(from.x, per_square / 100, 0.2);
    expect_near(4 * (to.y - from.y) / per_log / ((to.x - from.x) / per_square), bfactor, 1);
}

Test(plot, any_name_stays_text) {
    make_halves();
    static const char *const cases[][2] = {{"<a>&amp;\"b'--]]>Å", "<a>&amp;\"b'--]]>Å"},
                                           {"bell\a\tend", "bell\\u0007\\u0009end"},
                                           {"latin\xC5.\xFF", "latin?.?"},
                                           {"never\xEF\xBF\xBF", "never?"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        setenv("NAME", cases[i][0], 1);
        shell("cp h2.mrc \"$NAME.mrc\"");
        succeeds("postprocess h1.mrc \"$NAME.mrc\" \"$NAME-p.mrc\" --plot p.svg");
        shell("mv \"$NAME-p_fsc.xml\" p.xml");
        expect_words(xpath("p.svg", "string(/svg/text)"),
                     text_of("h1.mrc and %s.mrc", cases[i][1]));
        expect_words(xpath("p.xml", "string(/fsc/@title)"), cases[i][1]);
    }
    succeeds("postprocess h1.mrc ./%s/h2.mrc p.mrc --plot p.svg",
             shell("d=$(printf 'Å%%.0s' $(seq 120)); mkdir $d; cp h2.mrc $d; printf $d").out);
    expect_words(xpath("p.svg", "string(/svg/text)"), "h1.mrc and ./ÅÅ|Å…Å|ÅÅ/h2.mrc");
    cr_expect_eq(number("p.svg", "string-length(/svg/text)"), 96);
}

/* Group g has noise of deviation g, but the last is flat. */
static void make_groups(int groups) {
    shell("printf 'data_optics\\nloop_\\n_rlnOpticsGroup\\n_rlnImagePixelSize\\n' >in.star;"
          "seq %d | sed 's/$/ 2/' >>in.star;"
          "printf 'data_particles\\nloop_\\n_rlnImageName\\n_rlnOpticsGroup\\n' >>in.star;"
          "for g in $(seq %d); do cryokern simulate $g.mrcs --box 32 --count 1 --noise $g;"
          "echo 1@$g.mrcs $g >>in.star; done",
          groups, groups);
    const images flat = pattern((crk_shape){32, 32, 1}, 1, 2);
    memset(flat.pixels, 0, (size_t)pixel_count(flat) * sizeof(float));
    save(text_of("%d.mrcs", groups), flat);
}

Test(plot, a_spectrum_has_a_line_for_each_group_on_a_log_axis) {
    make_groups(3);
    const char *table = succeeds("spectrum in.star --plot p.svg").out;
    cr_expect_str_eq(table, succeeds("spectrum in.star").out);
    cr_expect_str_eq(path_of("Group 3 (no power)"), "\n");
    const double low = label_at(1, "10−3").y, decade = label_at(1, "10−2").y - low;
    for (int group = 1; group <= 2; group++) {
        const double power = strtod(strstr(table, text_of("\n%d,8,8,", group)) + 7, NULL);
        const point drawn = point_of(path_of(text_of("Group %d", group)), 7);
        expect_near(drawn.x, label_at(1, "Nyquist").x / 2, 0.2);
        expect_near(drawn.y, low + (log10(power) + 3) * decade, 0.3);
    }
}

Test(plot, many_groups_keep_a_short_legend) {
    make_groups(12);
    succeeds("spectrum in.star --plot p.svg");
    cr_expect_eq(number("p.svg", "count(//path[starts-with(title, 'Group')])"), 12);
    cr_expect_str_eq(xpath("p.svg", "//text[contains(., 'roup')]/text()"),
                     "Group 11\nGroup 10\nGroup 1\nGroup 12 (no power)\n8 groups between\n");
}

Test(plot, no_power_and_no_pixel_size) {
    const images flat = pattern((crk_shape){16, 16, 1}, 2, 0);
    memset(flat.pixels, 0, (size_t)pixel_count(flat) * sizeof(float));
    save("in.mrcs", flat);
    succeeds("spectrum in.mrcs --plot p.svg --mask-edge 1");
    expect_words(xpath("p.svg", "string(/)"), "Resolution (px)|no power");
    cr_expect_eq(shell("grep -ci 'nan\\|inf' p.svg").status, 1);
}

Test(plot, a_name_that_cannot_be_written) {
    shell("cryokern simulate in.mrcs --box 32 --count 2; ln -s in.mrcs in.svg");
    is_misuse("--plot|'p.png'|.svg", "spectrum in.mrcs --plot p.png");
    is_misuse("--plot|'svg'|.svg", "postprocess a.mrc b.mrc p.mrc --plot svg");
    fails("in.svg|the input", "spectrum in.mrcs --plot in.svg");
    fails("missing/p.svg", "spectrum in.mrcs --plot missing/p.svg");
}
